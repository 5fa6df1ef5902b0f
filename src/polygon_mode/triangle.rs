//! The rasterizer's arithmetic on a triangle. It works in clip coordinates and divides by no
//! vertex's `w`, so it holds for triangles that reach behind the eye.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op};

use super::BRESENHAM;
use crate::editor::{DrawBlock, Editor};
use crate::module::{Id, Scalar};

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;
const W: usize = 3;

/// The words of [`Rasterizer`](super::Rasterizer).
#[derive(Clone, Copy)]
pub(super) enum Word {
    CullMode,
    Winding,
    LineWidth,
    Draw,
    ConstantBias,
    RelativeBias,
    SlopeBias,
    BiasClamp,
}

/// What a quad stands for.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Line,
    /// A point, with its size unless that is one pixel.
    Point(Option<Id>),
}

/// Shorthands for 32-bit floats.
struct Floats<'e, 'm, 'a>(&'e mut Editor<'m, 'a>);

impl Floats<'_, '_, '_> {
    fn op(&mut self, op: Op, operands: &[Id]) -> Id {
        let ty = self.0.scalar(Scalar::Float);
        self.0.value(op, ty, operands)
    }

    fn add(&mut self, a: Id, b: Id) -> Id {
        self.op(Op::FAdd, &[a, b])
    }

    fn mul(&mut self, a: Id, b: Id) -> Id {
        self.op(Op::FMul, &[a, b])
    }

    /// `a / b`, or zero where `b` is.
    fn ratio(&mut self, a: Id, b: Id) -> Id {
        let (quotient, zero) = (self.op(Op::FDiv, &[a, b]), self.0.float(0.0));
        self.select(Op::FOrdEqual, [b, zero], zero, quotient)
    }

    /// `a * b - c * d`, which no fused multiplication keeps from being zero for equal products.
    fn difference(&mut self, [a, b]: [Id; 2], [c, d]: [Id; 2]) -> Id {
        let products = [self.mul(a, b), self.mul(c, d)];
        let difference = self.op(Op::FSub, &products);
        for id in [products[0], products[1], difference] {
            self.0.decorate(id, Decoration::NoContraction, &[]);
        }
        difference
    }

    fn glsl(&mut self, op: Glsl, operands: &[Id]) -> Id {
        let ty = self.0.scalar(Scalar::Float);
        self.0.glsl(op, ty, operands)
    }

    fn test(&mut self, op: Op, operands: [Id; 2]) -> Id {
        let ty = self.0.boolean();
        self.0.value(op, ty, &operands)
    }

    fn select(&mut self, test: Op, operands: [Id; 2], then: Id, otherwise: Id) -> Id {
        let condition = self.test(test, operands);
        self.op(Op::Select, &[condition, then, otherwise])
    }

    fn split(&mut self, vector: Id) -> [Id; 4] {
        [0, 1, 2, 3].map(|index| self.op(Op::CompositeExtract, &[vector, index]))
    }

    fn join(&mut self, parts: [Id; 4]) -> Id {
        let ty = self.0.numbers(Scalar::Float, 4);
        self.0.value(Op::CompositeConstruct, ty, &parts)
    }

    /// The determinant of three components of three rows.
    fn determinant(&mut self, [p, q, r]: &[[Id; 4]; 3], [i, j, k]: [usize; 3]) -> Id {
        let [a, b, c] = [[i, j, k], [j, k, i], [k, i, j]].map(|[i, j, k]| {
            let minor = self.difference([q[j], r[k]], [q[k], r[j]]);
            self.mul(p[i], minor)
        });
        let sum = self.add(a, b);
        self.add(sum, c)
    }
}

pub(super) struct Triangle {
    block: DrawBlock,
    corners: [[Id; 4]; 3],
    /// The first corner, and the others less the first. They have the corners' determinants, with
    /// less rounding, and exactly zero where two corners are the same.
    rows: [[Id; 4]; 3],
    /// The four floats of the triangle's [`Viewport`](super::Viewport).
    viewport: [Id; 4],
    /// A number with the sign of the triangle's area in normalized device coordinates.
    area: Id,
    front: Id,
}

impl Triangle {
    /// `viewport` is the index that the shader chose, and how many there are.
    pub fn new(
        editor: &mut Editor,
        corners: [Id; 3],
        block: DrawBlock,
        viewport: Option<(Id, u32)>,
    ) -> Self {
        let mut index = editor.int(2);
        if let Some((chosen, count)) = viewport {
            let (int, last) = (editor.scalar(Scalar::Signed), editor.int((count - 1) as i32));
            let chosen = editor.glsl(Glsl::UMin, int, &[chosen, last]);
            index = editor.value(Op::IAdd, int, &[index, chosen]);
        }
        let viewport = editor.load_draw_data(block, &[index], Scalar::Float);
        let winding = editor.load_draw_word(block, Word::Winding as u32, Scalar::Float);
        let f = &mut Floats(editor);
        let (viewport, corners) = (f.split(viewport), corners.map(|corner| f.split(corner)));
        let mut edge =
            |to: usize| [X, Y, Z, W].map(|i| f.op(Op::FSub, &[corners[to][i], corners[0][i]]));
        let rows = [corners[0], edge(1), edge(2)];
        let area = f.determinant(&rows, [X, Y, W]);
        let sign = f.mul(winding, viewport[Y]);
        let operands = [f.mul(area, sign), f.0.float(0.0)];
        let front = f.test(Op::FOrdGreaterThan, operands);
        Triangle { block, corners, rows, viewport, area, front }
    }

    fn word(&self, f: &mut Floats, word: Word) -> Id {
        f.0.load_draw_word(self.block, word as u32, Scalar::Float)
    }

    pub fn front_as_integer(&self, editor: &mut Editor) -> Id {
        let (int, operands) =
            (editor.scalar(Scalar::Signed), [self.front, editor.int(1), editor.int(0)]);
        editor.value(Op::Select, int, &operands)
    }

    /// Whether the cull mode keeps the triangle.
    pub fn is_kept(&self, editor: &mut Editor) -> Id {
        let (int, boolean) = (editor.scalar(Scalar::Signed), editor.boolean());
        let [zero, front, back] = [0, 1, 2].map(|bit| editor.int(bit));
        let face = editor.value(Op::Select, int, &[self.front, front, back]);
        let mode = editor.load_draw_word(self.block, Word::CullMode as u32, Scalar::Signed);
        let culled = editor.value(Op::BitwiseAnd, int, &[mode, face]);
        editor.value(Op::IEqual, boolean, &[culled, zero])
    }

    /// The corners, with depth bias. One that was between the near and the far plane stays there,
    /// since a rasterizer adds the bias after clipping.
    pub fn biased(&self, editor: &mut Editor) -> [Id; 3] {
        let f = &mut Floats(editor);
        let (bias, near) = (self.bias(f), f.0.float(0.0));
        let bias = f.ratio(bias, self.viewport[W]);
        self.corners.map(|[x, y, z, w]| {
            let step = f.mul(bias, w);
            let moved = f.add(z, step);
            let (above, below) = (f.glsl(Glsl::FMax, &[moved, near]), [z, near]);
            let moved = f.select(Op::FOrdGreaterThanEqual, below, above, moved);
            let within = f.glsl(Glsl::FMin, &[moved, w]);
            let z = f.select(Op::FOrdLessThanEqual, [z, w], within, moved);
            f.join([x, y, z, w])
        })
    }

    /// The triangle's depth bias, in the framebuffer's units of depth.
    fn bias(&self, f: &mut Floats) -> Id {
        let [.., offset, scale] = self.viewport;
        let slopes = [(X, [Z, Y, W]), (Y, [X, Z, W])].map(|(axis, components)| {
            let (rise, run) =
                (f.determinant(&self.rows, components), f.mul(self.area, self.viewport[axis]));
            let rise = f.mul(rise, scale);
            let slope = f.ratio(rise, run);
            f.glsl(Glsl::FAbs, &[slope])
        });
        let (near, one) = (f.0.float(0.0), f.0.float(1.0));
        let [a, b, c] = self.corners.map(|[.., z, w]| {
            let depth = f.ratio(z, w);
            let depth = f.glsl(Glsl::FClamp, &[depth, near, one]);
            let depth = f.mul(depth, scale);
            f.add(depth, offset)
        });
        let deepest = f.glsl(Glsl::FMax, &[a, b]);
        let deepest = f.glsl(Glsl::FMax, &[deepest, c]);
        let (int, exponent) = (f.0.scalar(Scalar::Signed), f.0.int(0x7f80_0000));
        let bits = f.0.value(Op::Bitcast, int, &[deepest]);
        let bits = f.0.value(Op::BitwiseAnd, int, &[bits, exponent]);
        let terms = [
            (f.op(Op::Bitcast, &[bits]), Word::RelativeBias),
            (f.glsl(Glsl::FMax, &slopes), Word::SlopeBias),
        ];
        let mut bias = self.word(f, Word::ConstantBias);
        for (value, factor) in terms {
            let factor = self.word(f, factor);
            let term = f.mul(value, factor);
            bias = f.add(bias, term);
        }
        let (clamp, zero) = (self.word(f, Word::BiasClamp), f.0.float(0.0));
        for (sign, limit) in [(Op::FOrdGreaterThan, Glsl::FMin), (Op::FOrdLessThan, Glsl::FMax)] {
            let limited = f.glsl(limit, &[bias, clamp]);
            bias = f.select(sign, [clamp, zero], limited, bias);
        }
        bias
    }

    /// The strip that stands for a line between `ends`, or for a point at both. It faces as the
    /// triangle does. Each vertex is the end that it takes its outputs from, and its position.
    pub fn quad(&self, editor: &mut Editor, ends: [Id; 2], shape: Shape) -> [(usize, Id); 4] {
        let f = &mut Floats(editor);
        let ends = ends.map(|end| f.split(end));
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|value| f.0.float(value));
        let (winding, width) = (self.word(f, Word::Winding), self.word(f, Word::LineWidth));
        let opposite = f.op(Op::FNegate, &[winding]);
        let side = f.op(Op::Select, &[self.front, winding, opposite]);
        // Both are in pixels, from the middle of the quad's end.
        let (along, across) = match shape {
            Shape::Point(size) => {
                let size = size.map_or(one, |size| f.glsl(Glsl::FClamp, &[size, one, width]));
                let reach = f.mul(size, half);
                (reach, [zero, f.mul(reach, side)])
            }
            Shape::Line => {
                let reach = f.mul(width, half);
                let reach = f.mul(reach, side);
                (zero, self.normal(f, ends).map(|it| f.mul(it, reach)))
            }
        };
        let signs = [(0, -1.0, 1.0), (0, -1.0, -1.0), (1, 1.0, 1.0), (1, 1.0, -1.0)];
        signs.map(|(end, forward, sideways): (usize, f32, f32)| {
            let (forward, sideways) = (f.0.float(forward), f.0.float(sideways));
            let mut pixels = across.map(|it| f.mul(it, sideways));
            let ahead = f.mul(along, forward);
            pixels[X] = f.add(pixels[X], ahead);
            let mut position = ends[end];
            for i in [X, Y] {
                let offset = f.ratio(pixels[i], self.viewport[i]);
                let offset = f.mul(offset, position[W]);
                position[i] = f.add(position[i], offset);
            }
            (end, f.join(position))
        })
    }

    /// The unit vector, in pixels, along which a line is widened. For a Bresenham line it lies
    /// along the minor axis, so that the quad covers one pixel in each column or row.
    fn normal(&self, f: &mut Floats, [a, b]: [[Id; 4]; 2]) -> [Id; 2] {
        let [x, y] = [X, Y].map(|i| {
            let step = f.difference([b[i], a[W]], [a[i], b[W]]);
            f.mul(step, self.viewport[i])
        });
        let (int, bit, zero) =
            (f.0.scalar(Scalar::Signed), f.0.int(BRESENHAM as i32), f.0.float(0.0));
        let flags = f.0.load_draw_word(self.block, Word::CullMode as u32, Scalar::Signed);
        let flag = f.0.value(Op::BitwiseAnd, int, &[flags, bit]);
        let is_bresenham = f.test(Op::IEqual, [flag, bit]);
        let sizes = [x, y].map(|it| f.glsl(Glsl::FAbs, &[it]));
        let [x, y] =
            [(x, Op::FOrdLessThan), (y, Op::FOrdGreaterThanEqual)].map(|(it, is_minor)| {
                let major = f.select(is_minor, sizes, zero, it);
                f.op(Op::Select, &[is_bresenham, major, it])
            });
        let squares = [f.mul(x, x), f.mul(y, y)];
        let length = f.op(Op::FAdd, &squares);
        let length = f.glsl(Glsl::Sqrt, &[length]);
        [f.op(Op::FNegate, &[y]), x].map(|it| f.ratio(it, length))
    }
}
