//! Barriers around a pass whose vertex shaders read vertex buffers as storage buffers. The
//! application's own barriers for those buffers name only vertex input.

use super::passes::Begin;
use super::{Commands, Recording};
use crate::vk::{AccessFlags as Access, PipelineStageFlags as Stages};

impl Recording {
    /// Makes visible to vertex shaders what the application made visible to vertex input.
    pub(super) fn before_pulling_vertices(&mut self, commands: &Commands, begin: &Begin) {
        let from = match begin {
            Begin::Rendering(_) => (Stages::VERTEX_INPUT, Access::empty()),
            // The application may rely on a dependency of the pass itself, which comes later.
            Begin::Object(..) => (Stages::ALL_COMMANDS, Access::MEMORY_WRITE),
        };
        self.memory_barrier(commands, from, (Stages::VERTEX_SHADER, Access::SHADER_READ));
        self.pulls_vertices = true;
    }

    /// Keeps later writes behind the reads of the pass that has just ended, if it was such a one.
    pub(super) fn after_pulling_vertices(&mut self, commands: &Commands) {
        if std::mem::take(&mut self.pulls_vertices) {
            let none = Access::empty();
            self.memory_barrier(
                commands,
                (Stages::VERTEX_SHADER, none),
                (Stages::ALL_COMMANDS, none),
            );
        }
    }
}
