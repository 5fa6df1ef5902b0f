//! Descriptor update templates.

use std::ffi::c_void;

use ash::vk;

use crate::{Binding, Gpu, Set};

/// A template for bindings 0, 1, 2 and so on, with its data.
pub struct Template {
    pub handle: vk::DescriptorUpdateTemplate,
    descriptors: Vec<Descriptor>,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Descriptor {
    image: vk::DescriptorImageInfo,
    buffer: vk::DescriptorBufferInfo,
    texels: vk::BufferView,
}

impl Template {
    pub fn data(&self) -> *const c_void {
        self.descriptors.as_ptr().cast()
    }
}

impl Gpu {
    /// `info` says what it is for, and needs no entries.
    pub fn template(
        &self,
        info: vk::DescriptorUpdateTemplateCreateInfo,
        bindings: &[Binding],
    ) -> Template {
        let (mut descriptors, mut entries) = (Vec::new(), Vec::new());
        for (at, binding) in (0..).zip(bindings) {
            entries.push(
                vk::DescriptorUpdateTemplateEntry::default()
                    .dst_binding(at)
                    .descriptor_type(binding.ty)
                    .descriptor_count(binding.declaration(at).descriptor_count)
                    .offset(size_of_val(&descriptors[..]))
                    .stride(size_of::<Descriptor>()),
            );
            descriptors.extend(binding.images.iter().map(|&image| Descriptor { image }));
            descriptors.extend(binding.buffers.iter().map(|&buffer| Descriptor { buffer }));
            descriptors.extend(binding.texels.iter().map(|&texels| Descriptor { texels }));
        }
        let info = info.descriptor_update_entries(&entries);
        // SAFETY: the validation layer stops an invalid call.
        let handle = unsafe { self.device.create_descriptor_update_template(&info, None) }.unwrap();
        self.own(handle, ash::Device::destroy_descriptor_update_template);
        Template { handle, descriptors }
    }

    pub fn update_by_template(&self, set: Set, bindings: &[Binding]) {
        let info =
            vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_set_layout(set.layout);
        let template = self.template(info, bindings);
        // SAFETY: the template's data is laid out as its entries say.
        unsafe {
            self.device.update_descriptor_set_with_template(
                set.handle,
                template.handle,
                template.data(),
            )
        };
    }
}
