//! Draws and dispatches that may store through block-texel views, as their shaders and the bound
//! descriptors tell.

use std::sync::Arc;

use super::{Subresources, Writer};
use crate::command::bindings::{Bindings, SetBinding};
use crate::command::compute::ComputeShader;
use crate::command::{Commands, Recording};
use crate::objects::layouts::Binding;
use crate::objects::substitutes::views::{BlockView, BlockViews};
use crate::objects::writes::Value;
use crate::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Type};

/// An array with an element for each level of an image is no longer.
const LONGEST_PLAIN_ARRAY: u32 = 16;

/// Adds to `views` those that `pipeline` may store through, which is null for shader objects.
/// Returns whether it may store through others, which recording cannot see.
fn find_stored(
    known: &BlockViews,
    pipeline: vk::Pipeline,
    bindings: &Bindings,
    views: &mut Vec<Arc<BlockView>>,
) -> bool {
    let (Some(stores), mut is_unseen) = (known.stores_of(pipeline), false) else { return false };
    for (set, layout, bound, pushed) in bindings.standing_sets() {
        let can_store = |it: &&Binding| {
            matches!(it.kind, Type::STORAGE_IMAGE | Type::MUTABLE_EXT)
                && stores.contains([set, layout.application_number(it.number)])
        };
        let mut storable = layout.bindings.iter().filter(can_store);
        let found = match bound {
            _ if storable.clone().next().is_none() => continue,
            SetBinding::Set(set) => known.in_set(set),
            SetBinding::Pushed => Vec::from_iter(pushed.iter().filter_map(|it| match it.value {
                Value::Image(image) => Some((it.place, known.get(image.image_view)?)),
                _ => None,
            })),
            _ => Vec::new(),
        };
        for ((binding, element), view) in found {
            let number = layout
                .consecutive(layout.driver_number(binding), element)
                .next()
                .map(|place| place.0);
            match storable.clone().find(|it| Some(it.number) == number) {
                // Most images in a bindless array are unused, and in a layout that nothing tells.
                Some(it)
                    if it.count > LONGEST_PLAIN_ARRAY
                        && it.flags.contains(Flags::PARTIALLY_BOUND) =>
                {
                    is_unseen = true
                }
                Some(_) if !views.iter().any(|it| Arc::ptr_eq(it, &view)) => views.push(view),
                _ => {}
            }
        }
        let changes = Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING;
        is_unseen |= matches!(bound, SetBinding::InBuffer(..))
            || storable.any(|it| it.flags.intersects(changes));
    }
    is_unseen
}

impl Recording {
    /// Call it for each draw.
    #[inline(always)]
    pub(in crate::command) fn note_draw_stores(&mut self, commands: &Commands) {
        let (known, bound) = (&commands.objects.block_views, &self.bound);
        let stored = &mut self.block_writes.stored;
        if known.any_for_storage()
            && find_stored(known, bound.graphics_pipeline, &bound.graphics, stored)
        {
            self.note_unseen_stores(commands);
        }
    }

    /// The next barrier that names such an image must decode it, even if it was decoded before.
    #[cold]
    pub(in crate::command) fn note_unseen_stores(&mut self, commands: &Commands) {
        commands.objects.warn_of_unseen_stores();
        self.block_writes.decoded.clear();
    }

    pub(super) fn decode_stores(&mut self, commands: &Commands, views: &[Arc<BlockView>]) {
        for view in views {
            let written = Subresources::of(view);
            // A shader need not reach every image that it names.
            if !self.block_writes.unstorable.iter().any(|it| it.overlaps(&written)) {
                self.decode_blocks(commands, &view.substitute, written, Writer::Shader);
            }
        }
    }

    /// Call it after each dispatch.
    pub(in crate::command) fn decode_dispatch(&mut self, commands: &Commands) {
        if !commands.objects.block_views.any_for_storage() {
            return;
        }
        let pipeline = match self.bound.compute_shader {
            ComputeShader::Pipeline(pipeline) => pipeline,
            _ => vk::Pipeline::null(),
        };
        let (known, mut views) = (&commands.objects.block_views, Vec::new());
        let is_unseen = find_stored(known, pipeline, &self.bound.compute, &mut views);
        self.decode_stores(commands, &views);
        if is_unseen {
            self.note_unseen_stores(commands);
        }
    }
}
