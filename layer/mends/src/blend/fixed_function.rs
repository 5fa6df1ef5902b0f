//! Shares a dual-source blend between the shader and the driver, so that few need a fetch.
//!
//! The one output that is left can carry one thing in its colour and one in its alpha. Each choice
//! is tried, and the cheapest wins that leaves the driver an equation without the second source.

use vkmend::blend::{Equation, Factor, Operation, Weight};

/// What the colour, or the alpha, of the output carries.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Source,
    /// The source times its factor.
    Weighted,
    Second,
    /// The finished blend.
    Result,
}

/// Each pair is the colour's, then the alpha's.
#[derive(Debug, PartialEq, Eq)]
pub struct Split {
    /// What the shader writes; `None` leaves the source as it is.
    pub shader: [Option<Equation>; 2],
    /// What the shader writes to the alpha instead.
    pub weight: Option<Weight>,
    /// What the driver does with that.
    pub driver: [Equation; 2],
}

impl Split {
    pub fn fetches(&self) -> bool {
        self.shader.iter().flatten().any(|it| it.reads_destination())
    }
}

/// A set of components, as the bits of a write mask.
pub type Components = u32;
const COLORS: [Components; 3] = [1, 2, 4];
const RGB: Components = 7;
const ALPHA: Components = 8;

/// Shares the colour's and the alpha's equations, of which only the `stored` components matter.
pub fn split([color, alpha]: [Equation; 2], stored: Components) -> Split {
    let split =
        cheapest([(stored & RGB != 0).then_some(color), (stored & ALPHA != 0).then_some(alpha)]);
    let alone = COLORS.contains(&stored) && split.fetches();
    alone.then(|| weighted_by_alpha(color, stored.trailing_zeros())).flatten().unwrap_or(split)
}

/// For one colour component alone, the alpha can carry any factor of the destination.
fn weighted_by_alpha(Equation { src, dst, op }: Equation, component: u32) -> Option<Split> {
    let (shader, src) = match src {
        // It needs the source's own alpha.
        Factor::SrcAlphaSaturate => return None,
        _ if src.reads_destination() => (None, src),
        _ => (Some(Equation { src, ..Equation::SOURCE }), Factor::One),
    };
    Some(Split {
        shader: [shader, None],
        weight: Some(Weight { factor: dst, component }),
        driver: [Equation { src, dst: Factor::SrcAlpha, op }, Equation::SOURCE],
    })
}

/// The write masks of draws that together give a blend which one draw would have to fetch for. No
/// colour then fetches. The alpha comes last, and fetches if it takes two values from the shader.
pub fn repeats(equations: [Equation; 2], stored: Components) -> Option<Vec<Components>> {
    use Factor::*;
    let ([color, alpha], fetches) = (equations, |mask| split(equations, mask).fetches());
    let keeps_alpha = stored & ALPHA == 0
        || alpha.factors() == Some([Zero, One]) && alpha.op != Operation::Subtract;
    let by_stored_alpha = |it| matches!(it, DstAlpha | OneMinusDstAlpha | SrcAlphaSaturate);
    // Such a colour needs the alpha that each earlier primitive of the same draw has left.
    let follows_alpha = !keeps_alpha && color.factors().into_iter().flatten().any(by_stored_alpha);
    if !fetches(stored) || follows_alpha || stored & RGB == 0 {
        return None;
    }
    let colors = if fetches(stored & RGB) { &COLORS[..] } else { &[RGB] };
    let mut masks: Vec<_> = colors.iter().map(|it| it & stored).filter(|&it| it != 0).collect();
    if masks.iter().any(|&mask| fetches(mask)) {
        return None;
    }
    masks.extend((!keeps_alpha).then_some(ALPHA));
    Some(masks)
}

/// An equation is `None` if nothing that it gives is stored.
fn cheapest(equations: [Option<Equation>; 2]) -> Split {
    use Output::*;
    let all = [Source, Weighted, Second, Result];
    let splits =
        all.into_iter().flat_map(|color| all.map(|alpha| [color, alpha])).filter_map(|it| {
            let [color, alpha] =
                [0, 1].map(|side| share(equations[side], it[side], it[1], side == 1));
            let (color, alpha) = (color?, alpha?);
            Some(Split { shader: [color.0, alpha.0], weight: None, driver: [color.1, alpha.1] })
        });
    let cost = |split: &Split| (split.fetches(), split.shader.iter().flatten().count());
    splits.min_by_key(cost).expect("the shader can always compute the result")
}

/// The shader's and the driver's part of one equation, if its side of the output can carry `own`
/// while the alpha carries `alpha`.
fn share(
    equation: Option<Equation>,
    own: Output,
    alpha: Output,
    is_alpha: bool,
) -> Option<(Option<Equation>, Equation)> {
    use Factor::*;
    let second = Some(Equation { op: Operation::Src1, ..Equation::SOURCE });
    let Some(equation) = equation else {
        return match own {
            Output::Source => Some((None, Equation::SOURCE)),
            Output::Second => Some((second, Equation::SOURCE)),
            _ => None,
        };
    };
    if own == Output::Result {
        return Some((Some(equation), Equation::SOURCE));
    }
    let Some([src, dst]) = equation.factors() else {
        return (own == Output::Source)
            .then_some((None, Equation { op: equation.op, ..Equation::SOURCE }));
    };
    let translate = |factor| match factor {
        SrcAlphaSaturate if is_alpha => Some(One),
        SrcColor | OneMinusSrcColor => (own == Output::Source).then_some(factor),
        SrcAlpha | OneMinusSrcAlpha | SrcAlphaSaturate => {
            (alpha == Output::Source).then_some(factor)
        }
        Src1Color => (own == Output::Second).then_some(SrcColor),
        OneMinusSrc1Color => (own == Output::Second).then_some(OneMinusSrcColor),
        Src1Alpha => (alpha == Output::Second).then_some(SrcAlpha),
        OneMinusSrc1Alpha => (alpha == Output::Second).then_some(OneMinusSrcAlpha),
        _ => Some(factor),
    };
    let (shader, src) = match own {
        Output::Source => (None, translate(src)?),
        Output::Weighted if !src.reads_destination() => {
            (Some(Equation { src, ..Equation::SOURCE }), One)
        }
        Output::Second if src == Zero => (second, Zero),
        _ => return None,
    };
    Some((shader, Equation { src, dst: translate(dst)?, op: equation.op }))
}

#[cfg(test)]
mod tests {
    use Factor::*;

    use super::*;

    type Color = [f64; 4];
    const STORED: Color = [0.83, 0.31, 0.47, 0.59];
    const CONSTANTS: Color = [0.11, 0.67, 0.97, 0.29];

    /// The specification's table.
    fn factor(factor: Factor, at: usize, [source, second, stored]: [Color; 3]) -> f64 {
        let both = |value: f64| [value, 1.0 - value];
        let saturated = if at == 3 { 1.0 } else { source[3].min(1.0 - stored[3]) };
        let first = [0.0, source[at], stored[at], source[3], stored[3], CONSTANTS[at]];
        let mut factors = first.map(both).concat();
        factors.extend(both(CONSTANTS[3]).into_iter().chain([saturated]));
        factors.extend([second[at], second[3]].map(both).concat());
        factors[factor as usize]
    }

    fn blend(
        equations: [Option<Equation>; 2],
        all @ [source, second, stored]: [Color; 3],
    ) -> Color {
        [0, 1, 2, 3].map(|at| {
            let Some(Equation { src, dst, op }) = equations[at / 3] else { return source[at] };
            let (s, d) = (source[at], stored[at]);
            let (a, b) = (s * factor(src, at, all), d * factor(dst, at, all));
            [a + b, a - b, b - a, s.min(d), s.max(d), second[at]][op as usize]
        })
    }

    /// What two overlapping primitives leave under a write mask.
    fn draw(start: Color, mask: Components, blend: impl Fn([Color; 3]) -> Color) -> Color {
        let primitives = [
            [[0.71, 0.13, 0.53, 0.37], [0.23, 0.89, 0.43, 0.79]],
            [[0.19, 0.61, 0.07, 0.73], [0.41, 0.17, 0.91, 0.03]],
        ];
        primitives.into_iter().fold(start, |stored, [source, second]| {
            let result = blend([source, second, stored]);
            [0, 1, 2, 3].map(|at| if mask >> at & 1 != 0 { result[at] } else { stored[at] })
        })
    }

    #[test]
    fn the_two_parts_give_the_blend_in_one_draw_and_in_repeats() {
        let pairs = || Factor::ALL.iter().flat_map(|&a| Factor::ALL.iter().map(move |&b| (a, b)));
        let quadruples = pairs().flat_map(|color| pairs().map(move |alpha| [color, alpha]));
        // Every fifth quadruple of factors, with the other choices in turn.
        for (turn, factors) in quadruples.step_by(5).enumerate() {
            let equations = [(0, turn % 6), (1, turn / 6 % 6)].map(|(side, op)| {
                let (src, dst) = factors[side];
                Equation { src, dst, op: Operation::ALL[[0, 0, 1, 2, 3, 4][op]] }
            });
            let stored = [15, 7, 15, 2, 8, 15, 13][turn % 7];
            let expected = draw(STORED, stored, |all| blend(equations.map(Some), all));
            for masks in [Some(vec![stored]), repeats(equations, stored)].into_iter().flatten() {
                let drawn = masks.iter().fold(STORED, |start, &mask| {
                    let Split { shader, weight, driver } = split(equations, mask);
                    draw(start, mask, |all| {
                        let mut output = blend(shader, all);
                        weight.inspect(|it| {
                            output[3] = factor(it.factor, it.component as usize, all)
                        });
                        blend(driver.map(Some), [output, [f64::NAN; 4], all[2]])
                    })
                });
                let is_close = (0..4).all(|at| (drawn[at] - expected[at]).abs() < 1e-9);
                assert!(is_close, "{equations:?} under {masks:?}");
            }
        }
    }

    #[test]
    fn a_colour_for_each_draw_is_needed_only_for_a_weight_of_its_own() {
        let add = |src, dst| Equation { src, dst, op: Operation::Add };
        for (equations, expected) in [
            ([add(Src1Color, One), add(One, One)], None),
            ([add(Src1Alpha, OneMinusSrc1Alpha), add(One, Zero)], Some(&[7, 8][..])),
            ([add(One, OneMinusSrc1Color), add(Zero, One)], Some(&[1, 2, 4])),
            ([add(DstAlpha, Src1Color), add(Zero, One)], Some(&[1, 2, 4])),
            ([add(DstAlpha, Src1Color), add(One, Zero)], None),
        ] {
            assert_eq!(repeats(equations, 15).as_deref(), expected, "{equations:?}");
        }
    }

    #[test]
    fn only_two_things_in_one_component_need_a_fetch() {
        let add = |src, dst| Some(Equation { src, dst, op: Operation::Add });
        for (equations, fetches) in [
            ([add(Src1Color, One), add(Src1Alpha, One)], false),
            ([add(Zero, Src1Color), add(One, Zero)], false),
            ([add(Src1Alpha, OneMinusSrc1Alpha), add(Zero, One)], false),
            ([add(SrcAlpha, OneMinusSrc1Alpha), None], false),
            ([add(Src1Alpha, OneMinusSrc1Alpha), add(One, Zero)], true),
            ([add(One, OneMinusSrc1Color), None], true),
        ] {
            assert_eq!(cheapest(equations).fetches(), fetches, "{equations:?}");
        }
    }
}
