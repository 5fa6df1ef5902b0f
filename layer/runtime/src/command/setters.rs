//! The commands that have set dynamic state, for where the driver must be given all of it again.

use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use vkmend_vk::Arena;
use vkmend_vk::deep_copy::Copier;
use vkmend_vk::logged::Command::{self, *};

use super::Commands;
use super::log::Output;

/// The application's last commands that set dynamic state.
#[derive(Clone, Default)]
pub struct Setters {
    last: FxHashMap<WhatIsSet, Setter>,
    /// How many have been noted.
    count: u64,
}

#[derive(Clone)]
struct Setter {
    /// Two commands may set overlapping state, so their order counts.
    number: u64,
    command: Command<'static>,
    _pointees: Option<Rc<Arena>>,
}

/// Equal for two commands of which the later sets all that the earlier did.
type WhatIsSet = (Discriminant<Command<'static>>, [u32; 2]);

fn what_is_set(command: &Command<'static>) -> WhatIsSet {
    let part = match *command {
        vkCmdSetViewport(first, count, _)
        | vkCmdSetScissor(first, count, _)
        | vkCmdSetDiscardRectangleEXT(first, count, _)
        | vkCmdSetColorBlendAdvancedEXT(first, count, _)
        | vkCmdSetColorBlendEnableEXT(first, count, _)
        | vkCmdSetColorBlendEquationEXT(first, count, _)
        | vkCmdSetColorWriteMaskEXT(first, count, _) => [first, count],
        vkCmdSetStencilCompareMask(faces, _)
        | vkCmdSetStencilWriteMask(faces, _)
        | vkCmdSetStencilReference(faces, _)
        | vkCmdSetStencilOp(faces, ..) => [faces.as_raw(), 0],
        _ => [0; 2],
    };
    (discriminant(command), part)
}

impl Setters {
    pub fn clear(&mut self) {
        self.last.clear();
    }

    /// Older drivers skip the bind of a pipeline that is bound, so another must be bound next.
    pub fn send(&self, commands: &Commands, out: &mut Output) {
        let mut all = Vec::from_iter(self.last.values());
        all.sort_unstable_by_key(|it| it.number);
        // SAFETY: the application has recorded each `command` in this command buffer.
        all.iter().for_each(|it| unsafe { out.set_state(commands, it.command) });
    }

    /// # Safety
    ///
    /// The pointers of `command` must be valid.
    #[inline(never)]
    pub unsafe fn note(&mut self, command: &Command) {
        // Vertex input shares its strides with the vertex buffers, and is sent with those.
        if !command.sets_dynamic_state() || matches!(command, vkCmdSetVertexInputEXT(..)) {
            return;
        }
        let arena = Arena::default();
        let mut copier = Copier::new(&arena);
        // SAFETY: the pointers of `command` are valid, and `arena` stays with the copy.
        let copy = unsafe { command.copied(&mut copier) };
        if copier.unknown.is_none() {
            let _pointees = (arena.bytes_held() > 0).then(|| Rc::new(arena));
            self.count += 1;
            self.last.insert(
                what_is_set(&copy),
                Setter { number: self.count, command: copy, _pointees },
            );
        }
    }
}
