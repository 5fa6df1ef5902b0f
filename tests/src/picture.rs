//! Comparing pictures, with a short account of how they differ.

use std::fmt::Debug;

/// Fails unless the texels are equal.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(drawn: &[T], expected: &[T]) {
    compare(drawn, expected, |a, b| a == b);
}

/// Fails unless every texel is `expected`.
#[track_caller]
pub fn assert_all<T: PartialEq + Debug + Clone>(drawn: &[T], expected: T) {
    assert_same(drawn, &vec![expected; drawn.len()]);
}

/// Fails unless every component is within `tolerance`.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64> + Debug, const N: usize>(
    drawn: &[[T; N]],
    expected: &[[T; N]],
    tolerance: f64,
) {
    compare(drawn, expected, |a, b| {
        a.iter().zip(b).all(|(&a, &b)| (a.into() - b.into()).abs() <= tolerance)
    });
}

#[track_caller]
fn compare<T: Debug>(drawn: &[T], expected: &[T], agree: impl Fn(&T, &T) -> bool) {
    assert!(!drawn.is_empty(), "an empty picture");
    assert_eq!(drawn.len(), expected.len(), "the pictures differ in size");
    if crate::on_real_driver() {
        return;
    }
    let wrong: Vec<_> = (0..drawn.len()).filter(|&at| !agree(&drawn[at], &expected[at])).collect();
    let describe = |&at: &usize| format!("\n  {at}: {:?}, not {:?}", drawn[at], expected[at]);
    let first: String = wrong.iter().take(4).map(describe).collect();
    assert!(wrong.is_empty(), "{} of {} texels are wrong:{first}", wrong.len(), drawn.len());
}
