//! `pretend-commands`: commands of extensions that no driver here has. They only tell the probe.

use ash::vk;

use super::{Hook, Scope, chain::array};
use crate::{Command, Event, event::Note};

pub(super) const HOOKS: &[Hook] = &[
    Hook { name: "vkCmdSetFragmentShadingRateKHR", function: set_shading_rate as *const () },
    Hook { name: "vkGetShaderModuleCreateInfoIdentifierEXT", function: identify as *const () },
];

unsafe extern "system" fn set_shading_rate(
    buffer: vk::CommandBuffer,
    size: &vk::Extent2D,
    &combiners: &[vk::FragmentShadingRateCombinerOpKHR; 2],
) {
    let command = Command::ShadingRate { size: *size, combiners };
    // SAFETY: `buffer` is live.
    unsafe { Scope::of(buffer) }.trace(Event::Recorded { buffer, command });
}

unsafe extern "system" fn identify(
    device: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    _: *mut vk::ShaderModuleIdentifierEXT,
) {
    // SAFETY: `device` is live, and `info` has `codeSize` bytes of code.
    let (scope, words) =
        unsafe { (Scope::of(device), array(info.p_code, info.code_size as u32 / 4)) };
    scope.tell(Note::Module(words.as_ptr(), words.len()));
}
