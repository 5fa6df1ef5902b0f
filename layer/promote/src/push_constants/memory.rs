//! Memory that the host writes while recording and shaders read by its address. Command buffers take
//! it in pages of a few large buffers, since a driver may allow only 4,096 allocations.

use vkmend_vk::{Lock, VkResult, commands, vk};

use super::OFFERED_BYTES;
use crate::host_buffer::{HostBuffer, HostBuffers};
use crate::part::Beneath;

/// All push constants.
pub type Values = [u8; OFFERED_BYTES as usize];

const COPIES_IN_PAGE: usize = 32;
const PAGE_BYTES: usize = COPIES_IN_PAGE * size_of::<Values>();
const PAGES_IN_BUFFER: usize = 128;

pub struct Page {
    mapped: *mut Values,
    address: vk::DeviceAddress,
    used: usize,
}

// SAFETY: `mapped` is written only by whoever has the page.
unsafe impl Send for Page {}

impl Page {
    /// The address of a new copy of `values`, unless the page is full.
    pub fn write(&mut self, values: &Values) -> Option<vk::DeviceAddress> {
        let index = Some(self.used).filter(|&it| it < COPIES_IN_PAGE)?;
        // SAFETY: `mapped` has room for that many copies, and no submission reads this one yet.
        unsafe { self.mapped.add(index).write(*values) };
        self.used += 1;
        Some(self.address + (index * size_of::<Values>()) as u64)
    }
}

/// It keeps its buffers until the device goes.
pub struct Memory {
    device: vk::Device,
    get_buffer_device_address: commands::get_buffer_device_address,
    maker: HostBuffers,
    buffers: Lock<Vec<HostBuffer>>,
    free: Lock<Vec<Page>>,
}

impl Memory {
    pub fn new(beneath: &Beneath) -> Self {
        Self {
            device: beneath.device,
            get_buffer_device_address: commands::get_buffer_device_address.load(beneath.lookup),
            maker: HostBuffers::new(beneath),
            buffers: Lock::default(),
            free: Lock::default(),
        }
    }

    pub fn take(&self) -> VkResult<Page> {
        if let Some(page) = self.free.lock().pop() {
            return Ok(page);
        }
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = self.maker.make((PAGES_IN_BUFFER * PAGE_BYTES) as u64, usage)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        // SAFETY: the buffer of `info` has that usage, and memory.
        let (address, mapped) =
            (unsafe { (self.get_buffer_device_address)(self.device, &info) }, buffer.mapped);
        self.buffers.lock().push(buffer);
        let page = |index: usize| Page {
            mapped: mapped.wrapping_add(index * PAGE_BYTES).cast(),
            address: address + (index * PAGE_BYTES) as u64,
            used: 0,
        };
        self.free.lock().extend((1..PAGES_IN_BUFFER).map(page));
        Ok(page(0))
    }

    pub fn give_back(&self, pages: Vec<Page>) {
        self.free.lock().extend(pages.into_iter().map(|page| Page { used: 0, ..page }));
    }
}
