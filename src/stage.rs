//! Shader stages, and how a pipeline names the entry point that it runs.

use rspirv::spirv::ExecutionModel;

/// A stage of a graphics or compute pipeline. Those of one pipeline compare in the order they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// A vertex shader.
    Vertex,
    /// A tessellation control shader.
    TessellationControl,
    /// A tessellation evaluation shader.
    TessellationEvaluation,
    /// A geometry shader.
    Geometry,
    /// A task shader.
    Task,
    /// A mesh shader.
    Mesh,
    /// A fragment shader.
    Fragment,
    /// A compute shader.
    Compute,
}

impl Stage {
    /// The stage of an execution model; ray tracing has none here.
    pub fn of(model: ExecutionModel) -> Option<Stage> {
        Some(match model {
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::TessellationControl => Stage::TessellationControl,
            ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
            ExecutionModel::Geometry => Stage::Geometry,
            ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::GLCompute => Stage::Compute,
            _ => return None,
        })
    }
}

/// One entry point of a module, as a pipeline names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Its stage.
    pub stage: Stage,
    /// Its name.
    pub name: String,
}

impl Entry {
    /// The entry point of that stage and name.
    pub fn new(stage: Stage, name: impl Into<String>) -> Self {
        Entry { stage, name: name.into() }
    }
}
