//! The layer's own work on the GPU: one descriptor set, memory, and compute shaders.
//!
//! A pipeline that needs descriptors gets a [`private_layout`]: the application's, with a set of
//! the layer's own after it. If every set number is taken, the layer's descriptors join one of the
//! application's sets instead, the *extended set*, and a copy of that set is bound in its place
//! ([`set_copies`]). A command buffer owns the [`sets`] and the [`memory`] that its commands use: its
//! reset is the one moment when the GPU is known to be done with them.
//!
//! The application's sets can get [`size_tables`], and its null handles [`dummies`].
//! Where a draw is repeated for each geometry stream, the layer counts with [`queries`] of its own.

pub mod dummies;
pub mod empty_pass;
pub mod kernels;
pub mod memory;
pub mod private_layout;
pub mod queries;
mod set_copies;
pub mod sets;
pub mod size_tables;
mod sized_updates;
pub mod updates;

use std::sync::Arc;

use vkmend_vk::HandleMap;

use crate::gpu::Gpu;
use crate::objects::Objects;

pub struct Meta {
    pub gpu: Arc<Gpu>,
    pub kernels: kernels::Kernels,
    pub stream_pools: HandleMap<queries::StreamPool>,
    private_layouts: private_layout::Cache,
    pub size_tables: size_tables::SizeTables,
    dummies: Option<dummies::Dummies>,
    empty_pass: once_cell::sync::OnceCell<empty_pass::EmptyPass>,
    allocator: Arc<memory::Allocator>,
    set_copies: Arc<set_copies::SetCopies>,
    objects: Arc<Objects>,
}

service!(Meta, gpu.log);

impl Meta {
    pub fn new(objects: Arc<Objects>, dummies: Option<dummies::Dummies>) -> Self {
        Self {
            gpu: objects.gpu.clone(),
            kernels: Default::default(),
            stream_pools: HandleMap::new(),
            private_layouts: Default::default(),
            size_tables: Default::default(),
            dummies,
            empty_pass: Default::default(),
            allocator: Default::default(),
            set_copies: Default::default(),
            objects,
        }
    }
}
