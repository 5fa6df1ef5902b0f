//! The layer as loaders see it: instances, physical devices and devices.

pub mod device;
mod dispatch_keys;
pub(crate) mod draw_trial;
mod hidden;
pub mod instance;
pub(crate) mod mend;
mod next;
pub mod physical;
#[cfg(not(target_os = "android"))]
pub mod pre_instance;
pub mod probe;
mod promoted;
mod request;
mod substitutes;
pub(crate) mod summary;
mod vulkan_1_3;
pub mod wrap;

use std::sync::OnceLock;

use vkmend_vk::hooks::{Command, Hook};

use crate::gpu::Services;
use crate::{command, meta, objects, pipeline};
pub use vkmend_vk::protocol::Negotiation;

static MENDS: OnceLock<&[mend::Mend]> = OnceLock::new();

/// Gives the layer its mends. It must come before the first instance.
pub fn install(mends: &'static [mend::Mend]) {
    MENDS.get_or_init(|| mends);
}

fn mends() -> &'static [mend::Mend] {
    MENDS.get().copied().unwrap_or_default()
}

/// The commands that `services` have even where nothing beneath does. Each needs a hook.
fn brought_by(services: Services) -> impl Iterator<Item = Command> {
    const BROUGHT: &[(Services, &[Command])] = &[
        (Services::BAKED_STATE, command::baking::BROUGHT),
        (Services::FEEDBACK, command::counters::BROUGHT),
        (
            Services::RENDERING,
            &[
                vkmend_vk::commands::cmd_begin_rendering.command(),
                vkmend_vk::commands::cmd_end_rendering.command(),
            ],
        ),
    ];
    BROUGHT
        .iter()
        .filter(move |(needed, _)| services.contains(*needed))
        .flat_map(|it| it.1)
        .copied()
}

/// The hooks of the device commands that `services` need. Of two for one command, the first counts.
fn hooks_for(services: Services) -> impl Iterator<Item = &'static Hook> {
    const HOOKS: &[(Services, &[Hook])] = &[
        (Services::SHADERS, pipeline::modules::HOOKS),
        (Services::SHADERS, pipeline::inline_modules::HOOKS),
        (Services::SHADERS, pipeline::create::HOOKS),
        (Services::SUBSTITUTES, command::substitutes::HOOKS),
        (Services::IMAGES, objects::images::HOOKS),
        (Services::IMAGES, objects::heaps::HOOKS),
        (Services::PIPELINES, objects::layouts::HOOKS),
        (Services::PIPELINES, objects::render_passes::HOOKS),
        (Services::PIPELINES, pipeline::variants::HOOKS),
        (Services::DRAWS, objects::caches::HOOKS),
        (Services::DRAWS, command::buffers::HOOKS),
        (Services::DESCRIPTORS, objects::templates::HOOKS),
        (Services::DESCRIPTORS, meta::updates::HOOKS),
        (Services::PASSES, objects::swapchains::HOOKS),
        (Services::PASSES, objects::framebuffers::HOOKS),
        (Services::BUFFERS, objects::buffers::HOOKS),
        (Services::MAPPINGS.union(Services::SIZE_TABLES), objects::mappings::HOOKS),
        (Services::SIZE_TABLES, objects::texel_buffers::HOOKS),
        (Services::SUBSTITUTES, objects::substitutes::memory::HOOKS),
        (Services::SIZE_TABLES, objects::samplers::HOOKS),
        (Services::SUBSTITUTES, objects::samplers::HOOKS),
        (Services::SUBSTITUTES, objects::substitutes::host_copies::HOOKS),
        (Services::SUBSTITUTES, objects::framebuffers::HOOKS),
        (Services::STREAM_QUERIES, meta::queries::HOOKS),
    ];
    let needed = HOOKS.iter().filter(move |(needed, _)| services.contains(*needed));
    needed.flat_map(|(_, hooks)| *hooks).chain(command::entry::hooks(services))
}
