//! The 64-bit masks of stages and accesses, as the narrowest 32-bit masks that cover them.

use vkmend_policy::{Driver, Feature};
use vkmend_vk::vk::{
    AccessFlags as Access, AccessFlags2 as Access2, PipelineStageFlags as Stages,
    PipelineStageFlags2 as Stages2,
};

/// The shader stages before rasterization that a device has enabled, and so may name.
#[derive(Clone, Copy)]
pub struct PreRasterization(Stages);

impl PreRasterization {
    pub fn of(device: &Driver) -> Self {
        let tessellation =
            Stages::TESSELLATION_CONTROL_SHADER | Stages::TESSELLATION_EVALUATION_SHADER;
        let optional = [
            (Feature::tessellationShader, tessellation),
            (Feature::geometryShader, Stages::GEOMETRY_SHADER),
            (Feature::taskShader, Stages::TASK_SHADER_EXT),
            (Feature::meshShader, Stages::MESH_SHADER_EXT),
        ];
        let enabled = optional.into_iter().filter(|&(feature, _)| device.has(feature));
        Self(enabled.fold(Stages::VERTEX_SHADER, |all, (_, stages)| all | stages))
    }

    /// `mask` in 32 bits. It stays empty if it was.
    pub fn stages(self, mask: Stages2) -> Stages {
        let transfers = Stages2::COPY | Stages2::RESOLVE | Stages2::BLIT | Stages2::CLEAR;
        let newer = [
            (transfers, Stages::TRANSFER),
            (Stages2::INDEX_INPUT | Stages2::VERTEX_ATTRIBUTE_INPUT, Stages::VERTEX_INPUT),
            (Stages2::PRE_RASTERIZATION_SHADERS, self.0),
            (Stages2::ACCELERATION_STRUCTURE_COPY_KHR, Stages::ACCELERATION_STRUCTURE_BUILD_KHR),
        ];
        let newer = newer.map(|(new, old)| (new.as_raw(), old.as_raw()));
        Stages::from_raw(narrow(mask.as_raw(), newer, Stages::ALL_COMMANDS.as_raw()))
    }

    /// The one stage for a timestamp, which may be written at any later stage than `stage`.
    pub fn timestamp_stage(self, stage: Stages2) -> Stages {
        match first_scope(self.stages(stage)) {
            one if one.as_raw().is_power_of_two() => one,
            _ => Stages::ALL_GRAPHICS,
        }
    }
}

pub fn access(mask: Access2) -> Access {
    let reads = Access2::SHADER_SAMPLED_READ
        | Access2::SHADER_STORAGE_READ
        | Access2::SHADER_BINDING_TABLE_READ_KHR;
    let newer =
        [(reads, Access::SHADER_READ), (Access2::SHADER_STORAGE_WRITE, Access::SHADER_WRITE)];
    let newer = newer.map(|(new, old)| (new.as_raw(), old.as_raw()));
    let any = Access::MEMORY_READ | Access::MEMORY_WRITE;
    Access::from_raw(narrow(mask.as_raw(), newer, any.as_raw()))
}

/// Replaces each of the `newer` bits with its older ones, and any other high bit with `widest`.
fn narrow<const N: usize>(mut mask: u64, newer: [(u64, u32); N], widest: u32) -> u32 {
    for (new, old) in newer {
        if mask & new != 0 {
            mask = mask & !new | u64::from(old);
        }
    }
    u32::try_from(mask).unwrap_or(mask as u32 | widest)
}

/// A source mask, with Vulkan 1.0's name for no stage.
pub fn first_scope(stages: Stages) -> Stages {
    if stages.is_empty() { Stages::TOP_OF_PIPE } else { stages }
}

/// A destination mask, with Vulkan 1.0's name for no stage.
pub fn second_scope(stages: Stages) -> Stages {
    if stages.is_empty() { Stages::BOTTOM_OF_PIPE } else { stages }
}

#[test]
fn pre_rasterization_names_only_enabled_stages() {
    let device = Driver { features: [Feature::geometryShader].into(), ..Driver::default() };
    let mask = Stages2::PRE_RASTERIZATION_SHADERS | Stages2::BLIT | Stages2::HOST;
    assert_eq!(
        PreRasterization::of(&device).stages(mask),
        Stages::VERTEX_SHADER | Stages::GEOMETRY_SHADER | Stages::TRANSFER | Stages::HOST
    );
}

#[test]
fn an_unknown_access_becomes_every_access() {
    assert_eq!(
        access(Access2::from_raw(1 << 62) | Access2::SHADER_STORAGE_WRITE),
        Access::MEMORY_READ | Access::MEMORY_WRITE | Access::SHADER_WRITE
    );
}
