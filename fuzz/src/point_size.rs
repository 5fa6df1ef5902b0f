//! The options of `point-size`.

use vkmend::DrawData;
use vkmend::point_size::{Options, squares};

use crate::raster;

pub fn options(words: &[u32], bit: impl Fn(u32) -> bool) -> Options {
    Options {
        entry: (!bit(2)).then(|| raster::entry(words)),
        input: (!bit(3)).then_some(100),
        output: bit(4).then_some(100),
        capture: Some(104),
        one: bit(9) && bit(10),
        squares: bit(5).then(|| squares::Options {
            data: DrawData { set: 7, binding: 0, offset: 16 },
            viewports: if bit(6) { 16 } else { 1 },
            coordinate: bit(7).then_some(100),
            clips_centers: bit(8),
            ..Default::default()
        }),
    }
}
