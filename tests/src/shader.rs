//! SPIR-V from GLSL or assembly text. Results are kept on disk, since a compiler takes longer to
//! start than most tests take to draw.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use ash::vk;

use crate::paths;

/// A shader as a test gives it.
#[derive(Clone, Debug)]
pub enum Shader {
    Glsl(String),
    Spirv(Vec<u32>),
}

impl Shader {
    /// The module, with GLSL compiled for `stage`.
    pub fn words(&self, stage: vk::ShaderStageFlags) -> Vec<u32> {
        match self {
            Self::Glsl(source) => glsl(stage, source),
            Self::Spirv(words) => words.clone(),
        }
    }
}

impl From<&str> for Shader {
    fn from(source: &str) -> Self {
        Self::Glsl(source.into())
    }
}

impl From<String> for Shader {
    fn from(source: String) -> Self {
        Self::Glsl(source)
    }
}

impl From<Vec<u32>> for Shader {
    fn from(words: Vec<u32>) -> Self {
        Self::Spirv(words)
    }
}

/// Compiles GLSL for Vulkan 1.1. `#version 460` is supplied where the source has no version, and
/// `#include` finds the project's `glsl` folder.
pub fn glsl(stage: vk::ShaderStageFlags, source: &str) -> Vec<u32> {
    glsl_with(stage, source, &["--target-env", "vulkan1.1"])
}

/// [`glsl`], with the caller's arguments to glslang.
pub fn glsl_with(stage: vk::ShaderStageFlags, source: &str, arguments: &[&str]) -> Vec<u32> {
    let stage = match stage {
        vk::ShaderStageFlags::VERTEX => "vert",
        vk::ShaderStageFlags::TESSELLATION_CONTROL => "tesc",
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => "tese",
        vk::ShaderStageFlags::GEOMETRY => "geom",
        vk::ShaderStageFlags::MESH_EXT => "mesh",
        vk::ShaderStageFlags::FRAGMENT => "frag",
        vk::ShaderStageFlags::COMPUTE => "comp",
        other => panic!("no GLSL stage for {other:?}"),
    };
    let version = if source.contains("#version") { "" } else { "#version 460\n" };
    let include = format!("-I{}", paths::root().join("glsl").display());
    let arguments = [&["-V", "-S", stage, &include], arguments].concat();
    translate("glslang", &arguments, format!("{version}{source}").as_bytes())
}

/// Assembles SPIR-V text for Vulkan 1.1.
pub fn assemble(text: &str) -> Vec<u32> {
    assemble_for("vulkan1.1", text)
}

/// Assembles SPIR-V text for one of spirv-as's environments.
pub fn assemble_for(environment: &str, text: &str) -> Vec<u32> {
    translate("spirv-as", &["--target-env", environment], text.as_bytes())
}

/// `words` after spirv-opt has put them in SSA form.
pub fn optimized(words: &[u32]) -> Vec<u32> {
    translate("spirv-opt", &["-O"], bytemuck::cast_slice(words))
}

/// `words` with every `Flat` taken out, which no GLSL compiler would do.
pub fn without_flat(words: &[u32]) -> Vec<u32> {
    const DECORATE: u16 = 71;
    const MEMBER_DECORATE: u16 = 72;
    const FLAT: u32 = 14;
    let kept = vkmend::module::instructions(words).filter(|inst| match inst.opcode() {
        DECORATE => inst.word(2) != FLAT,
        MEMBER_DECORATE => inst.word(3) != FLAT,
        _ => true,
    });
    words[..5].iter().chain(kept.flat_map(|inst| inst.words())).copied().collect()
}

fn translate(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u32> {
    const PRELUDE: &str = include_str!("../../glsl/vkmend_fetch.glsl");
    let tool = paths::tool(tool);
    let installed = fs::metadata(&tool).and_then(|file| file.modified()).unwrap();
    let (mut hash, source) = (DefaultHasher::new(), String::from_utf8_lossy(input));
    (&tool, installed, arguments, input, source.contains("#include").then_some(PRELUDE))
        .hash(&mut hash);
    let folder = paths::scratch("shaders");
    let kept = folder.join(format!("{:016x}.spv", hash.finish()));
    if !kept.exists() {
        // Tests run side by side: the file appears whole or not at all.
        let work = tempfile::tempdir_in(&folder).unwrap();
        fs::write(work.path().join("in"), input).unwrap();
        let mut command = Command::new(&tool);
        command.current_dir(&work).args(arguments).args(["in", "-o", "out"]);
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{}{}\n{source}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        fs::rename(work.path().join("out"), &kept).unwrap();
    }
    read_words(&kept)
}

fn read_words(path: &Path) -> Vec<u32> {
    ash::util::read_spv(&mut fs::File::open(path).unwrap()).unwrap()
}

/// Fails unless the `.spv` beside one of the layer's GLSL files is what glslang makes of it.
#[track_caller]
pub fn assert_built_from_source(source: &str) {
    let (source, folder) = (paths::root().join(source), tempfile::tempdir().unwrap());
    let (mut glslang, built) = (Command::new(paths::tool("glslang")), folder.path().join("out"));
    glslang.args(["-V", "-g0"]).arg(&source).arg("-o").arg(&built);
    if source.extension() == Some("mesh".as_ref()) {
        glslang.args(["--target-env", "spirv1.4"]);
    }
    assert!(glslang.output().unwrap().status.success());
    assert!(read_words(&built) == read_words(&source.with_extension("spv")), "{source:?}");
}
