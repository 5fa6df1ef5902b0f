//! Facts from Vulkan's registry: the size of every structure, the names of features and
//! properties, and what each device extension needs and brings.

use ash::vk;

use self::Number::{F32, I32, Size, U32, U64};
use crate::names::{Extension as E, Feature as F, Limit as L, Name, Property as P};

include!("registry.in");

/// The newest version of Vulkan that the tables describe.
pub const VERSION: u32 = vk::make_api_version(0, 1, 4, 341);

/// A structure that has an `sType`.
pub struct Structure {
    tag: i32,
    pub size: usize,
    /// It holds no pointer but `pNext`, so a shallow copy is whole.
    pub flat: bool,
}

/// A structure that extends `VkPhysicalDeviceFeatures2`, whose members are all `VkBool32`, or one
/// that extends `VkPhysicalDeviceProperties2`, of which only the plain numbers are listed.
pub struct Block<M: 'static> {
    pub tag: vk::StructureType,
    /// The minor version of Vulkan from which it is core; `u32::MAX` if there is none.
    pub core_minor: u32,
    /// Any of these brings it too.
    pub extensions: &'static [E],
    pub members: &'static [M],
}

/// A number in a structure, or an array of `count` numbers.
pub struct Member<N = P> {
    pub id: N,
    /// In bytes from the start of the structure.
    pub offset: usize,
    pub number: Number,
    pub count: usize,
}

/// The C type of a [`Member`]. Booleans, enumerations and flags are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    U32,
    I32,
    F32,
    U64,
    Size,
}

/// What a device extension needs and brings.
pub struct ExtensionFacts {
    pub name: E,
    /// Alternatives, each a minor version and other device extensions; empty if it needs nothing.
    pub needs: &'static [(u32, &'static [E])],
    pub commands: &'static [&'static str],
}

pub fn structure(tag: vk::StructureType) -> Option<&'static Structure> {
    STRUCTURES.binary_search_by_key(&tag.as_raw(), |it| it.tag).ok().map(|at| &STRUCTURES[at])
}

impl E {
    pub fn facts(self) -> &'static ExtensionFacts {
        &EXTENSIONS[self as usize]
    }
}

/// The block of `blocks`, which is [`FEATURES`] or [`PROPERTIES`], that has this tag.
pub fn block_of<M>(blocks: &[Block<M>], tag: vk::StructureType) -> Option<&Block<M>> {
    blocks.binary_search_by_key(&tag, |it| it.tag).ok().map(|at| &blocks[at])
}

impl<N: Name> Member<N> {
    pub fn name(&self) -> &'static str {
        self.id.text()
    }
}

impl L {
    /// Its value, or its first if it has several.
    pub fn read(self, limits: &vk::PhysicalDeviceLimits) -> f64 {
        let member = LIMITS.iter().find(|it| it.id == self).expect("each limit has a row");
        // SAFETY: the registry puts a number of this type at this offset of `limits`.
        unsafe {
            let at = std::ptr::from_ref(limits).byte_add(member.offset);
            match member.number {
                U32 => (*at.cast::<u32>()).into(),
                I32 => (*at.cast::<i32>()).into(),
                F32 => (*at.cast::<f32>()).into(),
                U64 => *at.cast::<u64>() as f64,
                Size => *at.cast::<usize>() as f64,
            }
        }
    }
}

impl Member<L> {
    /// Sets one of a limit's numbers to the low bits of `bits`.
    pub fn write(&self, limits: &mut vk::PhysicalDeviceLimits, index: usize, bits: u64) {
        let (size, whole) = (self.number.bytes(), size_of_val(limits));
        let offset = self.offset + index * size;
        assert!(index < self.count && offset + size <= whole);
        let at = std::ptr::from_mut(limits).cast::<u8>().wrapping_add(offset);
        // SAFETY: `size` bytes from `at` lie in `limits`, whose members take any bits.
        unsafe { at.copy_from(bits.to_le_bytes().as_ptr(), size) };
    }
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            U32 | I32 | F32 => 4,
            U64 => 8,
            Size => size_of::<usize>(),
        }
    }
}

/// Which of the tables' three sizes and offsets is this target's.
const ABI: usize = match (size_of::<usize>(), align_of::<u64>()) {
    (8, _) => 0,
    (_, 8) => 1,
    _ => 2,
};

const NEVER: u32 = u32::MAX;

const fn s(tag: i32, size: [usize; 3], flat: bool) -> Structure {
    Structure { tag, size: size[ABI], flat }
}

const fn m<N>(id: N, offset: [usize; 3], number: Number, count: usize) -> Member<N> {
    Member { id, offset: offset[ABI], number, count }
}

const fn block<M>(
    tag: i32,
    core_minor: u32,
    extensions: &'static [E],
    members: &'static [M],
) -> Block<M> {
    Block { tag: vk::StructureType::from_raw(tag), core_minor, extensions, members }
}

const fn e(
    name: E,
    needs: &'static [(u32, &'static [E])],
    commands: &'static [&'static str],
) -> ExtensionFacts {
    ExtensionFacts { name, needs, commands }
}

#[test]
fn each_extension_has_its_own_facts() {
    assert!(E::ALL.iter().all(|&it| it.facts().name == it));
}

/// Checked when compiling, so for every target that the layer is built for.
const _: () = {
    const fn agrees<T: vk::TaggedStructure>() {
        let mut at = 0;
        while STRUCTURES[at].tag != T::STRUCTURE_TYPE.as_raw() {
            at += 1;
        }
        assert!(STRUCTURES[at].size == size_of::<T>());
    }
    agrees::<vk::GraphicsPipelineCreateInfo>();
    agrees::<vk::ImageMemoryBarrier2>();
    agrees::<vk::PhysicalDeviceMaintenance5FeaturesKHR>();
    agrees::<vk::PhysicalDeviceProperties2>();
    agrees::<vk::PhysicalDeviceVulkan12Properties>();
    agrees::<vk::PipelineSampleLocationsStateCreateInfoEXT>();
    agrees::<vk::RenderingAttachmentInfo>();
};
