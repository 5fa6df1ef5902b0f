//! Games' textures, chosen by rule and sorted by the formats that a game would give them.

use std::fs::File;
use std::path::{Path, PathBuf};

use vkmend_tests::process::tree;

/// Of the square in the middle of a texture that stands for it.
pub const SIDE: usize = 256;
/// The most textures of one kind.
const MOST: usize = 25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Opaque,
    Alpha,
    Normals,
    Gloss,
}

pub struct Texture {
    pub name: String,
    pub kind: Kind,
    pub texels: Vec<[u8; 4]>,
}

/// Every PNG under these folders that is large enough, in the order of their paths.
pub fn load(folders: &[PathBuf]) -> Vec<Texture> {
    let paths = folders.iter().flat_map(|it| tree(it).into_iter().map(move |name| it.join(name)));
    paths
        .filter(|it| it.extension().is_some_and(|it| it == "png"))
        .filter_map(|it| read(&it))
        .collect()
}

/// At even steps through all of a kind.
pub fn of_kind(all: &[Texture], kind: Kind) -> Vec<&Texture> {
    let all: Vec<_> = all.iter().filter(|it| it.kind == kind).collect();
    let count = all.len().min(MOST);
    (0..count).map(|at| all[at * all.len() / count]).collect()
}

fn read(path: &Path) -> Option<Texture> {
    let mut decoder = png::Decoder::new(File::open(path).ok()?);
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let mut bytes = vec![0; reader.output_buffer_size()];
    let info = reader.next_frame(&mut bytes).ok()?;
    let [left, top] = [info.width, info.height].map(|it| (it as usize).checked_sub(SIDE));
    let (left, top, samples) = (left? / 2, top? / 2, info.color_type.samples());
    let texel = |at| {
        let start = (top + at / SIDE) * info.line_size + (left + at % SIDE) * samples;
        match bytes[start..start + samples] {
            [grey] => [grey, grey, grey, 255],
            [grey, a] => [grey, grey, grey, a],
            [r, g, b] => [r, g, b, 255],
            ref all => all.try_into().unwrap(),
        }
    };
    let texels: Vec<[u8; 4]> = (0..SIDE * SIDE).map(texel).collect();
    let name = path.file_stem()?.to_string_lossy().into_owned();
    let kind = match name.to_lowercase().rsplit('_').next()? {
        _ if texels.iter().all(|it| *it == texels[0]) => return None,
        "nm" | "normal" => Kind::Normals,
        "gloss" => Kind::Gloss,
        _ if texels.iter().any(|it| it[3] < 255) => Kind::Alpha,
        _ => Kind::Opaque,
    };
    Some(Texture { name, kind, texels })
}
