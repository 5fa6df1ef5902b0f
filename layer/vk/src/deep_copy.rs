//! Copies of structures and `pNext` chains that outlive the call they came in.

use std::ffi::c_void;

use super::chain::{self, Node};
use super::pointers::{self, Length, Pointee, Pointer};
use super::{Arena, VkResult};
use crate::vk::{self, DynamicState as State, StructureType as Tag, TaggedStructure};

/// A copy of one structure in an arena, with what it points to but without its `pNext`.
#[derive(Clone, Copy)]
pub struct Unlinked {
    pub tag: Tag,
    words: *const [u64],
}

impl Unlinked {
    pub fn as_ptr(self) -> *const c_void {
        self.words.cast()
    }
}

/// Makes a chain of copies of `structures`.
///
/// # Safety
///
/// Their arenas must be alive.
pub unsafe fn link(arena: &Arena, structures: &[Unlinked]) -> *const c_void {
    let mut head = std::ptr::null();
    for structure in structures.iter().rev() {
        // SAFETY: `words` lies in a live arena, and begins as a `Node` does.
        unsafe {
            chain::push_node(&mut head, arena.keep_all(&*structure.words).as_mut_ptr().cast())
        };
    }
    head
}

/// An arena that is no longer allocated from, with a value that points into it.
pub struct Sealed<T> {
    pub value: T,
    _arena: Arena,
}

// SAFETY: `new` requires that the value's pointers lead into the arena, which is only ever dropped.
unsafe impl<T> Send for Sealed<T> {}
// SAFETY: nothing writes through the value's pointers.
unsafe impl<T> Sync for Sealed<T> {}

impl<T> Sealed<T> {
    /// # Safety
    ///
    /// But for pointers to what `arena` or `value` keeps unchanged, `T` must be `Send` and `Sync`.
    pub unsafe fn new(value: T, arena: Arena) -> Self {
        Self { value, _arena: arena }
    }
}

pub struct Copier<'a> {
    pub arena: &'a Arena,
    /// Arrays for dynamic state are ignored, and may dangle.
    pub dynamic: &'a [State],
    /// A structure whose pointers the layer does not know. Its copy is good only during the call.
    pub unknown: Option<Tag>,
}

impl<'a> Copier<'a> {
    #[inline(always)]
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, dynamic: &[], unknown: None }
    }

    /// Copies an array of structures that have an `sType`, each with its chain and what they point to.
    #[inline]
    pub unsafe fn structures<T: Copy>(&mut self, first: *const T, count: u32) -> *const T {
        // SAFETY: `first` is null or has `count` structures.
        unsafe {
            let copies = self.arena.copy(first, count);
            self.follow_tagged(copies.cast(), size_of::<T>(), count as usize);
            copies
        }
    }

    /// Copies an array of anything that holds no pointer.
    #[inline(always)]
    pub unsafe fn array<T: Copy>(&mut self, first: *const T, count: u32) -> *const T {
        // SAFETY: `first` is null or has `count` elements.
        unsafe { self.arena.copy(first, count) }
    }

    pub(crate) unsafe fn bytes(
        &mut self,
        first: *const c_void,
        size: impl Into<u64>,
    ) -> *const c_void {
        // SAFETY: `first` has `size` bytes.
        unsafe { self.arena.bytes(first, size.into() as usize) }
    }

    pub(crate) unsafe fn strided<T>(
        &mut self,
        first: *const T,
        count: u32,
        stride: u32,
    ) -> *const T {
        let size = |last: u32| last as usize * stride as usize + size_of::<T>();
        // SAFETY: `first` has `count` elements, `stride` bytes apart.
        unsafe { self.arena.bytes(first, count.checked_sub(1).map_or(0, size)) }
    }

    pub(crate) unsafe fn sample_mask(
        &mut self,
        mask: *const vk::SampleMask,
        samples: vk::SampleCountFlags,
    ) -> *const vk::SampleMask {
        // SAFETY: `mask` is null or has a bit for each of the `samples`.
        unsafe { self.array(mask, samples.as_raw().div_ceil(32)) }
    }

    /// Only a descriptor update template knows the size of its data.
    pub(crate) fn opaque(&mut self, data: *const c_void) -> *const c_void {
        self.unknown = Some(Tag::PUSH_DESCRIPTOR_SET_WITH_TEMPLATE_INFO_KHR);
        data
    }

    pub unsafe fn chain(&mut self, head: *const c_void, skip: &[Tag]) -> VkResult<*const c_void> {
        // SAFETY: `head` leads through valid structures, whose copies are in the live arena.
        unsafe { Ok(link(self.arena, &self.unlinked(head, skip)?)) }
    }

    pub unsafe fn unlinked(
        &mut self,
        head: *const c_void,
        skip: &[Tag],
    ) -> VkResult<Vec<Unlinked>> {
        // SAFETY: `head` leads through valid structures, and only their copies are written.
        unsafe {
            let kept = chain::nodes(head).filter(|&node| !skip.contains(&(*node).s_type));
            kept.map(|node| {
                let copy = std::ptr::from_mut(chain::copy_node(self.arena, node)?);
                self.follow_members(copy.cast(), pointers::of((*node).s_type));
                (*copy.cast::<Node>()).p_next = std::ptr::null_mut();
                Ok(Unlinked { tag: (*node).s_type, words: copy })
            })
            .collect()
        }
    }

    /// Points `count` structures of one type, which are the copier's own, at copies.
    unsafe fn follow_tagged(&mut self, first: *mut Node, size: usize, count: usize) {
        // SAFETY: `first` is null or has `count` structures of `size` bytes, which begin as a `Node`.
        unsafe {
            let Some(members) = first.as_ref().map(|it| pointers::of(it.s_type)) else { return };
            for node in (0..count).map(|index| first.byte_add(index * size)) {
                if !(*node).p_next.is_null() {
                    match self.chain((*node).p_next.cast(), &[]) {
                        Ok(chain) => (*node).p_next = chain.cast_mut().cast(),
                        Err(_) => self.unknown = Some((*(*node).p_next).s_type),
                    }
                }
                self.follow_members(node, members);
            }
        }
    }

    /// `members` are the pointers of `node`, if those are known.
    unsafe fn follow_members(&mut self, node: *mut Node, members: Option<&[Pointer]>) {
        // SAFETY: `node` is a whole structure, and is read only as far as the specification allows.
        unsafe {
            let tag = (*node).s_type;
            let Some(members) = members else { return self.unknown = Some(tag) };
            for (index, pointer) in members.iter().enumerate() {
                match self.is_read(node, index).or((!pointer.is_conditional).then_some(true)) {
                    Some(is_read) => self.follow(node.cast(), pointer, is_read),
                    None => self.unknown = Some(tag),
                }
            }
        }
    }

    /// Points a `pointer` in `structure` at a copy. One that is not read gets zeros, since its count may
    /// still call for a valid pointer (VUID-VkSampleLocationsInfoEXT-pSampleLocations-parameter).
    unsafe fn follow(&mut self, structure: *mut u8, pointer: &Pointer, is_read: bool) {
        /// More elements than any array that is not read can have. Its count may be ignored too.
        const MOST_IGNORED: usize = 4096;

        // SAFETY: the registry puts `pointer` and its length within `structure`. If it is read, it
        // is null or has that many elements.
        unsafe {
            let place = structure.add(pointer.offset).cast::<*const u8>();
            let count = match pointer.length {
                _ if (*place).is_null() => 0,
                Length::One => 1,
                Length::Terminated => return *place = self.arena.string((*place).cast()).cast(),
                Length::Count(at) => *structure.add(at).cast::<u32>() as usize,
                Length::Size(at) => *structure.add(at).cast::<usize>(),
            };
            if count == 0 {
                return *place = std::ptr::null();
            }
            if !is_read {
                let zeros = self.arena.zeroed(pointer.size * count.min(MOST_IGNORED));
                return *place = zeros.as_ptr().cast();
            }
            let copy = self.arena.bytes(*place, pointer.size * count);
            *place = copy;
            match pointer.pointee {
                Pointee::Tagged => self.follow_tagged(copy.cast(), pointer.size, count),
                Pointee::Plain(members) => {
                    for member in members {
                        (0..count)
                            .for_each(|at| self.follow(copy.add(at * pointer.size), member, true));
                    }
                }
            }
        }
    }

    /// Whether a driver reads a structure's pointer number `index`, where the specification's text
    /// decides that.
    unsafe fn is_read(&self, node: *const Node, index: usize) -> Option<bool> {
        use vk::DescriptorType as Type;

        let is_static = |state| !self.dynamic.contains(&state);
        // SAFETY: the tag gives `node`'s type.
        Some(unsafe {
            match (*node).s_type {
                Tag::ATTACHMENT_SAMPLE_COUNT_INFO_AMD
                | Tag::RENDER_PASS_BEGIN_INFO
                | Tag::RENDERING_ATTACHMENT_LOCATION_INFO_KHR => true,
                Tag::FRAMEBUFFER_CREATE_INFO => {
                    let flags = (*node.cast::<vk::FramebufferCreateInfo>()).flags;
                    !flags.contains(vk::FramebufferCreateFlags::IMAGELESS)
                }
                Tag::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT => {
                    is_static(State::COLOR_WRITE_ENABLE_EXT)
                }
                Tag::PIPELINE_DISCARD_RECTANGLE_STATE_CREATE_INFO_EXT => {
                    is_static(State::DISCARD_RECTANGLE_EXT)
                }
                Tag::PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT => {
                    let info = &*node.cast::<vk::PipelineSampleLocationsStateCreateInfoEXT>();
                    is_static(State::SAMPLE_LOCATIONS_EXT)
                        && (info.sample_locations_enable != 0
                            || !is_static(State::SAMPLE_LOCATIONS_ENABLE_EXT))
                }
                vk::PipelineViewportDepthClampControlCreateInfoEXT::STRUCTURE_TYPE => {
                    let info = &*node.cast::<vk::PipelineViewportDepthClampControlCreateInfoEXT>();
                    info.depth_clamp_mode == 1 && is_static(vk::DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT)
                }
                // Its pointers are to images, to buffers and to buffer views.
                Tag::WRITE_DESCRIPTOR_SET => {
                    match (*node.cast::<vk::WriteDescriptorSet>()).descriptor_type {
                        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => index == 2,
                        Type::UNIFORM_BUFFER
                        | Type::STORAGE_BUFFER
                        | Type::UNIFORM_BUFFER_DYNAMIC
                        | Type::STORAGE_BUFFER_DYNAMIC => index == 1,
                        Type::SAMPLER
                        | Type::COMBINED_IMAGE_SAMPLER
                        | Type::SAMPLED_IMAGE
                        | Type::STORAGE_IMAGE
                        | Type::INPUT_ATTACHMENT
                        | Type::SAMPLE_WEIGHT_IMAGE_QCOM
                        | Type::BLOCK_MATCH_IMAGE_QCOM => index == 0,
                        _ => false,
                    }
                }
                _ => return None,
            }
        })
    }
}

#[test]
fn a_copy_follows_nested_pointers_and_leaves_ignored_ones_alone() {
    let arena = Arena::default();
    let mut copier = Copier::new(&arena);
    let mut locations = vec![vk::SampleLocationEXT { x: 0.25, y: 0.75 }];
    let sample_locations_info = vk::SampleLocationsInfoEXT::default().sample_locations(&locations);
    let subpasses = [vk::SubpassSampleLocationsEXT::default()
        .subpass_index(7)
        .sample_locations_info(sample_locations_info)];
    let mut chained = vk::RenderPassSampleLocationsBeginInfoEXT::default()
        .post_subpass_sample_locations(&subpasses);
    let begin = vk::RenderPassBeginInfo::default().push_next(&mut chained);
    let buffers = [vk::DescriptorBufferInfo::default().range(5)];
    let write = vk::WriteDescriptorSet {
        p_image_info: std::ptr::dangling(),
        ..vk::WriteDescriptorSet::default()
            .descriptor_type(vk::DescriptorType::UNIFORM_BUFFER)
            .buffer_info(&buffers)
    };
    // SAFETY: `begin` and `write` are valid, and their copies lie in `arena`.
    unsafe {
        let head = (*copier.structures(&begin, 1)).p_next;
        let buffer = (*copier.structures(&write, 1)).p_buffer_info;
        locations[0].y = 0.0;
        let chained = chain::find::<vk::RenderPassSampleLocationsBeginInfoEXT>(head).unwrap();
        let subpass = *chained.p_post_subpass_sample_locations;
        let location = *subpass.sample_locations_info.p_sample_locations;
        assert_eq!((subpass.subpass_index, location.y, (*buffer).range), (7, 0.75, 5));
        assert_ne!(buffer, buffers.as_ptr());
    }
    assert_eq!(copier.unknown, None);
}
