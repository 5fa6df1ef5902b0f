//! The options of `point-size`.

use vkmend::point_size::Options;

use crate::raster;

pub fn options(words: &[u32], bit: impl Fn(u32) -> bool) -> Options {
    Options {
        entry: (!bit(2)).then(|| raster::entry(words)),
        input: (!bit(3)).then_some(100),
        output: bit(4).then_some(100),
        capture: Some(104),
    }
}
