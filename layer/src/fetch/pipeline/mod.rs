//! Graphics pipelines that the layer builds itself.
//!
//! The layer keeps the [`Recipe`] of each, and builds a [`Variant`] for what a draw turns out to
//! need. The first is the handle that the application holds, and for most pipelines the only one.
//! Libraries are recipes too: a link that fetches is built whole, since no single library knows the
//! shader, the layout and the attachments.

mod build;
pub mod create;
mod inputs;
pub mod modules;
mod program;
mod recipe;
pub mod state;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

pub use modules::Module;
pub use program::Program;
use recipe::Recipe;

use super::Fetch;
use super::descriptors::Extended;
use super::next::Owned;
use super::pass::{Formats, Place};
use crate::frame::{Lock, VkResult};
use crate::vk::{self, Handle};

pub struct Pipeline {
    pub name: Lock<Option<String>>,
    pub recipe: Recipe,
    /// `None` if its fragment shader fetches nothing.
    pub program: Option<Program>,
    first: Link,
    /// Whether the log has said that its draws cannot be ordered.
    pub reported: AtomicBool,
}

/// The variants, as a list that only grows, so that a draw walks it without a lock.
struct Link {
    variant: Variant,
    /// The application destroys the first itself.
    _owned: Option<Owned<vk::Pipeline>>,
    next: OnceLock<Box<Link>>,
}

/// How a variant differs from the recipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key {
    /// Under dynamic rendering, the attachments that it is built for.
    pub formats: Option<Arc<Formats>>,
    /// Those attachments are in a render pass object.
    pub converted: bool,
    /// Front and back are swapped, for the odd triangles of a cut strip.
    pub flipped: bool,
    pub pieces: Pieces,
}

/// What the shaders are told about the piece of a cut draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pieces {
    #[default]
    Nothing,
    /// What to add to built-ins.
    Offsets,
    /// That, and the one primitive to keep.
    Selection,
}

#[derive(Default)]
pub struct Variant {
    pub key: Key,
    pub handle: vk::Pipeline,
    /// In order of their bindings.
    pub reads: Vec<Read>,
    /// Its private layout, if it reads anything.
    pub extended: Option<Arc<Extended>>,
    /// Aspects that its render pass has and the application did not attach.
    pub silenced: vk::ImageAspectFlags,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub place: Place,
    /// The components that the shader uses, if it can also write to this attachment.
    pub overwritable: vk::ColorComponentFlags,
    pub coherent: bool,
    /// Whether the driver keeps it in rasterization order.
    pub driver_orders: bool,
}

impl Read {
    /// Whether primitives of one draw must be kept apart for it.
    pub fn races(&self, state: &state::DrawState) -> bool {
        self.coherent && !self.driver_orders && state.writes(self.place, self.overwritable)
    }
}

impl Pipeline {
    /// The one that the application holds. It is for whole draws.
    pub fn first_variant(&self) -> &Variant {
        &self.first.variant
    }

    /// Finds a variant, or builds it.
    pub fn variant(&self, fetch: &Fetch, key: &Key) -> VkResult<&Variant> {
        let (mut link, mut built) = (&self.first, None);
        while link.variant.key != *key {
            if link.next.get().is_none() {
                let new = match built.take() {
                    Some(new) => new,
                    None => self.build_again(fetch, key)?,
                };
                // Another thread may have added a variant meanwhile, this one or another.
                built = link.next.set(new).err();
            }
            link = link.next.get().expect("it was just set");
        }
        Ok(&link.variant)
    }

    fn build_again(&self, fetch: &Fetch, key: &Key) -> VkResult<Box<Link>> {
        self.recipe.check_whole(fetch, self)?;
        let why = if key.flipped || key.pieces != Pieces::Nothing {
            "a cut draw"
        } else {
            "other attachments"
        };
        log!(fetch.context.log, Debug, "building {self} again, for {why}");
        // SAFETY: the recipe is whole.
        let variant =
            unsafe { build::build(fetch, &self.recipe, self.program.as_ref(), key, self, None) }?;
        Ok(Box::new(Link {
            _owned: Some(fetch.own(variant.handle)),
            variant,
            next: OnceLock::new(),
        }))
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.name.lock() {
            Some(name) => write!(f, "pipeline {name:?}"),
            None => write!(f, "pipeline {:#x}", self.first.variant.handle.as_raw()),
        }
    }
}
