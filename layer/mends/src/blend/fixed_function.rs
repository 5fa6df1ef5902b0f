//! Shares a dual-source blend between the shader and the driver, so that few need a fetch.
//!
//! The one output that is left can carry one thing in its colour and one in its alpha. Each choice
//! is tried, and the cheapest wins that leaves the driver an equation without the second source.

use vkmend::blend::{Equation, Factor, Operation};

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
    /// What the driver does with that.
    pub driver: [Equation; 2],
}

/// An equation is `None` if nothing that it gives is stored.
pub fn split(equations: [Option<Equation>; 2]) -> Split {
    use Output::*;
    let all = [Source, Weighted, Second, Result];
    let splits =
        all.into_iter().flat_map(|color| all.map(|alpha| [color, alpha])).filter_map(|it| {
            let [color, alpha] =
                [0, 1].map(|side| share(equations[side], it[side], it[1], side == 1));
            let (color, alpha) = (color?, alpha?);
            Some(Split { shader: [color.0, alpha.0], driver: [color.1, alpha.1] })
        });
    let cost = |split: &Split| {
        let computed = || split.shader.iter().flatten();
        let reads = computed().any(|it| it.reads_destination());
        (reads, computed().count())
    };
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

    /// The specification's tables.
    fn blend(equations: [Option<Equation>; 2], source: Color, second: Color) -> Color {
        [0, 1, 2, 3].map(|at| {
            let Some(Equation { src, dst, op }) = equations[at / 3] else { return source[at] };
            let both = |value: f64| [value, 1.0 - value];
            let saturated = if at == 3 { 1.0 } else { source[3].min(1.0 - STORED[3]) };
            let first = [0.0, source[at], STORED[at], source[3], STORED[3], CONSTANTS[at]];
            let mut factors = first.map(both).concat();
            factors.extend(both(CONSTANTS[3]).into_iter().chain([saturated]));
            factors.extend([second[at], second[3]].map(both).concat());
            let (s, d) = (source[at], STORED[at]);
            let (a, b) = (s * factors[src as usize], d * factors[dst as usize]);
            [a + b, a - b, b - a, s.min(d), s.max(d), second[at]][op as usize]
        })
    }

    #[test]
    fn the_two_parts_give_the_blend() {
        let (source, second) = ([0.71, 0.13, 0.53, 0.37], [0.23, 0.89, 0.43, 0.79]);
        let pairs = || Factor::ALL.iter().flat_map(|&a| Factor::ALL.iter().map(move |&b| (a, b)));
        let quadruples = pairs().flat_map(|color| pairs().map(move |alpha| [color, alpha]));
        // Every quadruple of factors once, with the other choices in turn.
        for (turn, factors) in quadruples.enumerate() {
            let equations = [(0, turn % 7), (1, turn / 7 % 7)].map(|(side, op)| {
                let ((src, dst), op) = (factors[side], [0, 0, 1, 2, 3, 4].get(op)?);
                Some(Equation { src, dst, op: Operation::ALL[*op] })
            });
            let Split { shader, driver } = split(equations);
            let drawn = blend(driver.map(Some), blend(shader, source, second), [f64::NAN; 4]);
            let expected = blend(equations, source, second);
            for at in (0..4).filter(|at| equations[at / 3].is_some()) {
                assert!((drawn[at] - expected[at]).abs() < 1e-9, "{equations:?}");
            }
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
            let shader = split(equations).shader;
            let reads = shader.iter().flatten().any(|it| it.reads_destination());
            assert_eq!(reads, fetches, "{equations:?}");
        }
    }
}
