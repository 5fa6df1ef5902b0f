//! The promoted table of commands of one device.

use std::ffi::CStr;
use std::sync::Arc;

use vkmend_policy::Driver;
use vkmend_vk::hooks::{self, Command, Hook, Lookup};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::{VkResult, vk};

use crate::{ALL, Beneath, FEEDBACK_FLAGS, Part, Request};

/// The parts of one device, from the driver upwards.
#[derive(Default)]
pub struct Stage {
    pub(crate) steps: Vec<Step>,
}

pub(crate) struct Step {
    pub part: &'static Part,
    /// Whether the application's version of Vulkan has the part's commands.
    pub is_core: bool,
    /// If the device uses the part: what that was asked for, and what is enabled beneath it.
    pub used: Option<Box<(Request, Driver)>>,
}

impl Stage {
    /// Every command that some device's stage may stand in for.
    pub fn commands() -> impl Iterator<Item = Command> {
        Self::brought().chain(
            ALL.iter()
                .chain([&FEEDBACK_FLAGS])
                .flat_map(|it| it.each_hook(None))
                .map(Hook::command),
        )
    }

    /// Those of [`Self::commands`] that a driver need not have.
    pub fn brought() -> impl Iterator<Item = Command> {
        ALL.iter().flat_map(|part| part.brings).copied()
    }

    /// Puts on top a part that the device uses, though it was not asked for. `request` is that of the
    /// `promoted` driver.
    pub fn add(&mut self, part: &'static Part, request: &Request, promoted: &Driver) {
        let used = Some(Box::new((request.clone(), request.enabled_in(promoted))));
        self.steps.push(Step { part, is_core: false, used });
    }

    pub fn parts_used(&self) -> impl Iterator<Item = &'static Part> {
        self.steps.iter().filter(|it| it.used.is_some()).map(|it| it.part)
    }

    /// Answers as `vkGetDeviceProcAddr` would on the promoted driver, given the real one's.
    pub fn lookup(&self, driver: Lookup, name: &CStr) -> vk::PFN_vkVoidFunction {
        lookup(&self.steps, driver, name)
    }

    /// Gives each part that is used its state. After a failure none has any.
    ///
    /// # Safety
    ///
    /// `device` must be new, and made from the request that this came from; `driver` must find its
    /// commands. [`Self::stop`] must come before it is destroyed.
    pub unsafe fn start(
        &self,
        device: vk::Device,
        driver: Lookup,
        queue_families: &[vk::QueueFamilyProperties],
        memory: &vk::PhysicalDeviceMemoryProperties,
        group_size: u32,
        log: &Arc<Log>,
    ) -> VkResult<()> {
        // SAFETY: `device` is live.
        let key = unsafe { Key::of(device) };
        for (index, step) in self.steps.iter().enumerate() {
            let Some((request, enabled)) = step.used.as_deref() else { continue };
            let lookup = &|name: &CStr| lookup(&self.steps[..index], driver, name);
            let beneath = Beneath {
                device,
                lookup,
                driver: enabled,
                request,
                queue_families,
                memory,
                group_size,
                log,
            };
            // SAFETY: `device` is new, and `lookup` finds its commands.
            unsafe { (step.part.start)(key, &beneath) }.inspect_err(|_| self.stop(key))?;
        }
        Ok(())
    }

    /// Drops the parts' states, users before what they use.
    pub fn stop(&self, device: Key) {
        self.steps.iter().rev().for_each(|step| (step.part.stop)(device));
    }
}

fn lookup(steps: &[Step], driver: Lookup, name: &CStr) -> vk::PFN_vkVoidFunction {
    let Some((step, others)) = steps.split_last() else { return driver(name) };
    let beneath = &|name: &CStr| lookup(others, driver, name);
    let hook = hooks::find(step.part.each_hook(step.used.as_ref().map(|it| &it.1)), name)
        .map(|it| it.pointer);
    let has_suffix = name.to_bytes().last().is_some_and(u8::is_ascii_uppercase);
    let is_available = if has_suffix { step.used.is_some() } else { step.is_core };
    let brought = step.part.brings.iter().find(|it| is_available && it.names.contains(&name));
    match (brought, &step.used) {
        (Some(command), Some(_)) => hook.or_else(|| hooks::find_beneath(beneath, command.names)),
        // A version has all its commands, even those of a feature that is off and cannot be called.
        (Some(command), None) => hooks::find_beneath(beneath, command.names).or(hook),
        (None, Some(_)) => beneath(name).map(|next| hook.unwrap_or(next)),
        (None, None) => beneath(name),
    }
}
