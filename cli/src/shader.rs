//! A SPIR-V file, in either byte order, and advice for a file that is something else.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rspirv::spirv::MAGIC_NUMBER;

use crate::output::{Failure, Result, shell_word};

const MAX_BYTES: usize = vkmend::limits::WORDS * 4;

pub struct Shader {
    pub words: Vec<u32>,
    big_endian: bool,
}

impl Shader {
    pub fn read(path: &Path) -> Result<Self> {
        let read = |file: &File, limit: usize, bytes: &mut Vec<u8>| {
            file.take(limit as u64).read_to_end(bytes).map_err(|error| Failure::at(path, error))
        };
        let file = File::open(path).map_err(|error| Failure::at(path, error))?;
        let mut bytes = Vec::new();
        // The start is enough to tell what a file is, however large.
        read(&file, 1 << 16, &mut bytes)?;
        let big_endian = bytes.starts_with(&MAGIC_NUMBER.to_be_bytes());
        if !big_endian && !bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
            return Err(Failure::at(path, what_else(path, &bytes)));
        }
        read(&file, MAX_BYTES, &mut bytes)?;
        if bytes.len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(Failure::at(path, format!("larger than the limit of {limit} MiB")));
        }
        let (words, rest) = bytes.as_chunks();
        if !rest.is_empty() {
            let cause = format!("cut short: {} bytes are not a whole number of words", bytes.len());
            return Err(Failure::at(path, cause));
        }
        let word = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        Ok(Self { words: words.iter().copied().map(word).collect(), big_endian })
    }

    /// `words` in the byte order of this file.
    pub fn encode(&self, words: &[u32]) -> Vec<u8> {
        let bytes = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(bytes).collect()
    }
}

fn what_else(path: &Path, start: &[u8]) -> String {
    const STAGES: [&str; 8] = ["vert", "frag", "comp", "geom", "tesc", "tese", "mesh", "task"];
    let text = String::from_utf8_lossy(start);
    let has = |marks: &[&str]| !start.contains(&0) && marks.iter().any(|mark| text.contains(mark));
    let source = shell_word(path);
    // Appended, so that the advice never overwrites the source, whatever it is called.
    let binary = shell_word(Path::new(&format!("{}.spv", path.display())));
    if start.is_empty() {
        "the file is empty".into()
    } else if has(&["OpCapability ", "OpMemoryModel ", "; SPIR-V"]) {
        format!(
            "this is SPIR-V assembly text, not a binary; assemble it with: \
             spirv-as --target-env vulkan1.1 {source} -o {binary}"
        )
    } else if has(&["#version", "void main"]) {
        let named = path.extension().is_some_and(|end| STAGES.iter().any(|stage| end == *stage));
        let stage = match named {
            true => "",
            false if has(&["gl_Position"]) => "-S vert ",
            false if has(&["local_size_"]) => "-S comp ",
            false => "-S frag ",
        };
        format!(
            "this is GLSL source, not SPIR-V; compile it with: \
             glslangValidator -V {stage}{source} -o {binary}"
        )
    } else {
        format!("not SPIR-V: it does not start with the magic number {MAGIC_NUMBER:#010x}")
    }
}
