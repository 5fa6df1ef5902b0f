//! The bindings through which each shader module and pipeline may store to images.
//!
//! A descriptor that no shader uses may name an image in any layout, or one that is about to be
//! destroyed. So being bound does not suffice for a block-texel view to be decoded.

use super::{Pipelines, stages};
use crate::objects::substitutes::views::ImageStores;
use crate::vk::{self, Handle};

fn stores_in(words: &[u32]) -> ImageStores {
    vkmend::module::writable_images(words).map_or(ImageStores::Anywhere, ImageStores::At)
}

impl Pipelines {
    pub(super) fn note_stores_of_module(&self, module: vk::ShaderModule, words: &[u32]) {
        let stores = self.objects.rules.substitutes.as_ref().map(|_| stores_in(words));
        if let Some(stores) = stores.filter(|it| !it.is_empty()) {
            self.objects.block_views.modules.insert(module, stores);
        }
    }

    /// Takes note of a new `pipeline`, which is null if the driver did not make it.
    ///
    /// # Safety
    ///
    /// `stages` must be of the application's current call.
    pub(super) unsafe fn note_stores(
        &self,
        pipeline: vk::Pipeline,
        stages: &[vk::PipelineShaderStageCreateInfo],
        libraries: &[vk::Pipeline],
    ) {
        if self.objects.rules.substitutes.is_none() || pipeline.is_null() {
            return;
        }
        let (known, mut all) = (&self.objects.block_views, ImageStores::At(Vec::new()));
        for stage in stages {
            // SAFETY: `stage` has a valid chain.
            match unsafe { stages::inline_words(stage) } {
                Some(words) => all.add(&stores_in(words)),
                // The stage names its code by an identifier.
                None if stage.module.is_null() => all = ImageStores::Anywhere,
                None => known.modules.get(stage.module).iter().for_each(|it| all.add(it)),
            }
        }
        libraries.iter().filter_map(|&it| known.pipelines.get(it)).for_each(|it| all.add(&it));
        if !all.is_empty() {
            known.pipelines.insert(pipeline, all);
        }
    }
}
