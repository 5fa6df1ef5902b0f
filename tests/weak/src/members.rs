//! The members of Vulkan's structures of features and of properties, by name.

use ash::vk;
use vkmend_policy::names::Name;
use vkmend_policy::registry::{self, CORE_FEATURES, FEATURES, Member, Number};

/// Each feature of one structure, and where its boolean is.
///
/// # Safety
/// `structure` starts with its type.
pub unsafe fn features_in(
    structure: *mut vk::BaseOutStructure,
) -> impl Iterator<Item = (&'static str, *mut vk::Bool32)> + use<> {
    // SAFETY: as the caller promises.
    let names = match unsafe { (*structure).s_type } {
        vk::StructureType::PHYSICAL_DEVICE_FEATURES_2 => CORE_FEATURES,
        tag => registry::block_of(FEATURES, tag).map_or(&[][..], |block| block.members),
    };
    // A features structure is a link, and then its booleans.
    let booleans = structure.wrapping_add(1).cast::<vk::Bool32>();
    names.iter().enumerate().map(move |(index, it)| (it.name(), booleans.wrapping_add(index)))
}

/// The elements of each of `members`.
///
/// # Safety
/// `structure` points to a structure that has them.
pub unsafe fn numbers_in<N: Name>(
    structure: *const u8,
    members: &[Member<N>],
) -> Vec<(&'static str, Vec<f64>)> {
    let elements = |member: &Member<N>| {
        // SAFETY: `index` is under the count of `member`, which `structure` has.
        (0..member.count).map(|index| unsafe { read(structure, member, index) }).collect()
    };
    members.iter().map(|member| (member.name(), elements(member))).collect()
}

/// # Safety
/// `structure` points to a structure that has `member`, of which `index` is an element.
pub(crate) unsafe fn read<N>(structure: *const u8, member: &Member<N>, index: usize) -> f64 {
    // SAFETY: the registry gives the member's offset and type in `structure`.
    unsafe {
        let at = structure.add(member.offset + index * member.number.bytes());
        match member.number {
            Number::U32 => (*at.cast::<u32>()).into(),
            Number::I32 => (*at.cast::<i32>()).into(),
            Number::F32 => (*at.cast::<f32>()).into(),
            Number::U64 => *at.cast::<u64>() as f64,
            Number::Size => *at.cast::<usize>() as f64,
        }
    }
}

/// # Safety
/// As for [`read`], and the structure can be written.
pub(crate) unsafe fn write<N>(structure: *mut u8, member: &Member<N>, index: usize, value: f64) {
    // SAFETY: the registry gives the member's offset and type in `structure`.
    unsafe {
        let at = structure.add(member.offset + index * member.number.bytes());
        match member.number {
            Number::U32 => *at.cast() = value as u32,
            Number::I32 => *at.cast() = value as i32,
            Number::F32 => *at.cast() = value as f32,
            Number::U64 => *at.cast() = value as u64,
            Number::Size => *at.cast() = value as usize,
        }
    }
}
