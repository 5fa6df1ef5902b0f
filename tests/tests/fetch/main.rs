//! Framebuffer fetch, rendered on real drivers.

mod bare;
mod colors;
mod depth;
mod draws;
mod dynamic;
mod feedback;
mod geometry;
mod gl;
mod harm;
mod layouts;
mod lists;
mod multisample;
mod offer;
mod order;
mod passes;
mod pipelines;
mod primitives;
mod profiles;
mod scenes;
mod secondaries;
mod sets;
mod support;
mod swapchain;
mod uncut;
