//! `VK_KHR_pipeline_library`. Only other extensions can make a library, and a driver that lacks this one
//! has none of those. So all that there is to serve is an empty list of libraries.

use std::sync::Arc;

use vkmend_policy::Extension;
use vkmend_vk::log::Log;
use vkmend_vk::{Allocator, Arena, VkResult, chain, commands, hooks, raw, service, vk};

use crate::maintenance;
use crate::part::{Beneath, Made, Part, State};

const EXTENSION: Extension = Extension::VK_KHR_pipeline_library;

pub const PART: Part = Part {
    extension: Some((EXTENSION, 1)),
    is_native: |beneath| beneath.has(EXTENSION),
    ..maintenance::<Libraries>("empty lists of libraries are dropped", &[HOOKS])
};

struct Libraries {
    create: commands::create_graphics_pipelines,
    log: Arc<Log>,
}

service!(Libraries, log);

impl State for Libraries {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let create = commands::create_graphics_pipelines.load(beneath.lookup);
        Ok(Self { create, log: beneath.log.clone() })
    }
}

hooks!(
    unsafe fn create_graphics_pipelines(
        part: &Libraries,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Made {
        let arena = Arena::default();
        // SAFETY: `infos` and `out` have `count` elements, and only copies of the first are changed.
        Made(unsafe {
            let (infos, out) =
                (arena.keep_all(raw::slice(infos, count)), raw::null_handles(out, count));
            let drop_list = |it: &mut vk::GraphicsPipelineCreateInfo| {
                chain::remove::<vk::PipelineLibraryCreateInfoKHR>(&arena, &mut it.p_next).map(drop)
            };
            infos.iter_mut().try_for_each(drop_list).and_then(|()| {
                (part.create)(device, cache, count, infos.as_ptr(), allocator, out.as_mut_ptr())
                    .result()
            })
        })
    }
);
