//! Framebuffer fetch, rendered on real drivers.

mod bare;
