//! What a scene must draw, worked out on the CPU one primitive after another.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use super::{Reads, SIZE, Scene, Shape, Step, TERMS};
use crate::draws::{Draw, RESTART};

pub struct Pictures {
    pub colors: [Vec<u32>; 3],
    /// In sixteenths.
    pub depth: Vec<u32>,
}

impl Pictures {
    pub fn before() -> Self {
        let ramp = |start: u32| (start..start + SIZE * SIZE).collect();
        Self { colors: [1000, 2000, 3000].map(ramp), depth: vec![16; (SIZE * SIZE) as usize] }
    }

    pub fn after(scene: &Scene) -> Self {
        let mut pictures = Self::before();
        let mut terms = [TERMS[0][0]; 4];
        for pass in &scene.passes {
            let targets = pass.targets();
            if pass.clear {
                pictures.colors[targets[0]].fill(0);
            }
            if pass.secondary.is_some() {
                terms = [TERMS[0][0]; 4];
            }
            for step in &pass.steps {
                match *step {
                    Step::Bind { slot, set, second } => {
                        terms[slot] = TERMS[set][usize::from(second)]
                    }
                    Step::Clear { value } => {
                        pictures.colors[targets[1]][..SIZE as usize].fill(value)
                    }
                    Step::Draw { shape, ref draw, value, depth } => {
                        let weighted = (0..shape.sets).map(|at| terms[at] * (at as u32 + 1));
                        let value = value + weighted.sum::<u32>();
                        for fragment in fragments(scene, shape, draw) {
                            pictures.shade(targets, shape.reads, value, depth, fragment);
                        }
                    }
                }
            }
            if pass.secondary.is_some() {
                terms = [TERMS[0][0]; 4];
            }
        }
        pictures
    }

    fn shade(&mut self, targets: [usize; 2], reads: Reads, value: u32, depth: u32, at: Fragment) {
        let last = targets.map(|target| self.colors[target][at.texel]);
        let value = value + at.provoking * 3 + at.instance * 5;
        let mix = |last: u32, value: u32| last.wrapping_mul(31).wrapping_add(value);
        let colors = match reads {
            Reads::Nothing => [value, value + 1],
            Reads::Own => [mix(last[0], value), value],
            Reads::Crosswise => [mix(last[1], value), mix(last[0], value + 1)],
            Reads::Depth => [mix(last[0], value + self.depth[at.texel]), mix(last[1], 0)],
            Reads::Facing => [mix(last[0], value), mix(last[1], at.front.into())],
        };
        for (target, color) in targets.into_iter().zip(colors) {
            self.colors[target][at.texel] = color;
        }
        self.depth[at.texel] = depth;
    }
}

struct Fragment {
    texel: usize,
    provoking: u32,
    instance: u32,
    front: bool,
}

/// A draw's triangles in order, each with its provoking vertex first.
fn triangles(topology: T, draw: &Draw) -> Vec<[u32; 3]> {
    let (first, count) = draw.parts[0];
    let runs: Vec<Vec<u32>> = if draw.indices.is_empty() {
        vec![(first..first + count).collect()]
    } else {
        let offset = |&index: &u16| u32::from(index) + draw.vertex_offset as u32;
        let runs = draw.indices[first as usize..].split(|&index| index == RESTART);
        runs.map(|run| run.iter().map(offset).collect()).collect()
    };
    let assemble = |run: Vec<u32>| {
        let corners = move |n: usize| match topology {
            T::TRIANGLE_LIST => [3 * n, 3 * n + 1, 3 * n + 2],
            T::TRIANGLE_STRIP => [n, n + 1 + n % 2, n + 2 - n % 2],
            _ => [n + 1, n + 2, 0],
        };
        let count = crate::draws::primitives(topology, run.len() as u32);
        (0..count).map(move |n| corners(n).map(|at| run[at]))
    };
    runs.into_iter().flat_map(assemble).collect()
}

fn fragments(scene: &Scene, shape: Shape, draw: &Draw) -> Vec<Fragment> {
    let mut all = Vec::new();
    for instance in draw.instances.clone() {
        for triangle in triangles(shape.topology, draw) {
            // In half pixels, so that pixel centres are whole numbers.
            let [a, b, c] = triangle.map(|at| scene.corners[at as usize].map(|it| it as i32 * 2));
            let front = side(a, b, c) < 0;
            let edges = if front { [(a, c), (c, b), (b, a)] } else { [(a, b), (b, c), (c, a)] };
            for texel in 0..SIZE * SIZE {
                let centre = [texel % SIZE, texel / SIZE].map(|it| it as i32 * 2 + 1);
                if edges.iter().all(|&(from, to)| inside(from, to, centre)) {
                    all.push(Fragment {
                        texel: texel as usize,
                        provoking: triangle[0],
                        instance,
                        front,
                    });
                }
            }
        }
    }
    all
}

fn side(from: [i32; 2], to: [i32; 2], point: [i32; 2]) -> i32 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

/// A centre on an edge belongs to the triangle whose left edge it is. None lies on a level edge.
fn inside(from: [i32; 2], to: [i32; 2], centre: [i32; 2]) -> bool {
    let side = side(from, to, centre);
    side > 0 || side == 0 && to[1] < from[1]
}
