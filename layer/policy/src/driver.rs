//! What a physical device has and lacks, as far as the mends care.

use std::ffi::CStr;
use std::mem::transmute;

use ash::prelude::VkResult;
use ash::vk;

/// The physical-device queries of one instance.
#[derive(Clone, Copy)]
pub struct Queries {
    features: vk::PFN_vkGetPhysicalDeviceFeatures,
    features2: Option<vk::PFN_vkGetPhysicalDeviceFeatures2>,
    properties: vk::PFN_vkGetPhysicalDeviceProperties,
    image_format: vk::PFN_vkGetPhysicalDeviceImageFormatProperties,
    extensions: vk::PFN_vkEnumerateDeviceExtensionProperties,
}

impl Queries {
    /// `features2` is the spelling of `vkGetPhysicalDeviceFeatures2` that the instance may call.
    ///
    /// # Safety
    ///
    /// `lookup` must answer as `vkGetInstanceProcAddr` does.
    #[allow(clippy::missing_transmute_annotations)]
    pub unsafe fn load(
        lookup: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
        features2: Option<&CStr>,
    ) -> Option<Self> {
        // SAFETY: each pointer gets the type that the specification gives its name.
        unsafe {
            Some(Self {
                features: transmute(lookup(c"vkGetPhysicalDeviceFeatures")?),
                features2: transmute(features2.and_then(&lookup)),
                properties: transmute(lookup(c"vkGetPhysicalDeviceProperties")?),
                image_format: transmute(lookup(c"vkGetPhysicalDeviceImageFormatProperties")?),
                extensions: transmute(lookup(c"vkEnumerateDeviceExtensionProperties")?),
            })
        }
    }

    /// # Safety
    ///
    /// `device` must belong to the instance that the queries were loaded for.
    pub unsafe fn extensions(
        &self,
        device: vk::PhysicalDevice,
    ) -> VkResult<Vec<vk::ExtensionProperties>> {
        let (layer, mut count) = (std::ptr::null(), 0);
        // SAFETY: the first call writes the count, and the second at most that many elements.
        unsafe {
            (self.extensions)(device, layer, &mut count, std::ptr::null_mut()).result()?;
            let mut list = vec![vk::ExtensionProperties::default(); count as usize];
            (self.extensions)(device, layer, &mut count, list.as_mut_ptr()).result()?;
            list.truncate(count as usize);
            Ok(list)
        }
    }
}

/// The aspects that the driver can read in rasterization order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    pub color: bool,
    pub depth: bool,
    pub stencil: bool,
}

impl Order {
    pub fn any(self) -> bool {
        self != Self::default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Driver {
    pub name: String,
    pub api_version: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub features: vk::PhysicalDeviceFeatures,
    /// Plain formats that the driver grants as 2D images and refuses as 1D.
    pub refused_1d_formats: Vec<vk::Format>,
    /// Only a device can tell; see [`refuses_1d_shaders`].
    pub refuses_1d_shaders: bool,
    pub tile_images: bool,
    pub local_read: bool,
    pub order: Order,
    /// The extension that gives [`Self::order`].
    pub order_extension: Option<&'static CStr>,
}

impl Driver {
    /// # Safety
    ///
    /// `device` must belong to the instance that `queries` were loaded for.
    pub unsafe fn probe(queries: &Queries, device: vk::PhysicalDevice) -> VkResult<Self> {
        let mut properties = vk::PhysicalDeviceProperties::default();
        let mut features = vk::PhysicalDeviceFeatures::default();
        // SAFETY: the caller vouches for the device.
        let extensions = unsafe {
            (queries.properties)(device, &mut properties);
            (queries.features)(device, &mut features);
            queries.extensions(device)?
        };
        let has = |name: &CStr| {
            extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let order_extension = [
            vk::EXT_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_NAME,
            vk::ARM_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_NAME,
        ]
        .into_iter()
        .find(|name| has(name));

        let mut order = vk::PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT::default();
        let mut local_read = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR::default();
        if let Some(features2) = queries.features2 {
            let mut all = vk::PhysicalDeviceFeatures2::default();
            if order_extension.is_some() {
                all = all.push_next(&mut order);
            }
            if has(vk::KHR_DYNAMIC_RENDERING_LOCAL_READ_NAME) {
                all = all.push_next(&mut local_read);
            }
            // SAFETY: the chain holds only structures of extensions that the device has.
            unsafe { features2(device, &mut all) };
        }

        Ok(Self {
            name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
            api_version: properties.api_version,
            limits: properties.limits,
            features,
            // SAFETY: the caller vouches for the device.
            refused_1d_formats: unsafe { refused_1d_formats(queries, device) },
            refuses_1d_shaders: false,
            tile_images: has(vk::EXT_SHADER_TILE_IMAGE_NAME),
            local_read: local_read.dynamic_rendering_local_read != 0,
            order: Order {
                color: order.rasterization_order_color_attachment_access != 0,
                depth: order.rasterization_order_depth_attachment_access != 0,
                stencil: order.rasterization_order_stencil_attachment_access != 0,
            },
            order_extension,
        })
    }

    pub fn lacks_1d(&self) -> bool {
        self.refuses_1d_shaders || !self.refused_1d_formats.is_empty()
    }

    pub fn lacks_gather(&self) -> bool {
        self.features.shader_image_gather_extended == 0
            || self.limits.min_texel_gather_offset > crate::plan::MIN_GATHER_OFFSET
            || self.limits.max_texel_gather_offset < crate::plan::MAX_GATHER_OFFSET
    }
}

/// Compressed and YCbCr formats are left out: many good drivers refuse those as 1D.
unsafe fn refused_1d_formats(queries: &Queries, device: vk::PhysicalDevice) -> Vec<vk::Format> {
    let query = |format, kind, usage| {
        let (tiling, flags) = (vk::ImageTiling::OPTIMAL, vk::ImageCreateFlags::empty());
        let mut properties = vk::ImageFormatProperties::default();
        // SAFETY: any core format may be asked about, with any usage.
        unsafe {
            (queries.image_format)(device, format, kind, tiling, usage, flags, &mut properties)
        }
    };
    let refused = |&format: &vk::Format| {
        let attachment = match format < vk::Format::D16_UNORM {
            true => vk::ImageUsageFlags::COLOR_ATTACHMENT,
            false => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        };
        [vk::ImageUsageFlags::SAMPLED, attachment].into_iter().any(|usage| {
            query(format, vk::ImageType::TYPE_1D, usage) == vk::Result::ERROR_FORMAT_NOT_SUPPORTED
                && query(format, vk::ImageType::TYPE_2D, usage) == vk::Result::SUCCESS
        })
    };
    let plain = vk::Format::R4G4_UNORM_PACK8.as_raw()..=vk::Format::D32_SFLOAT_S8_UINT.as_raw();
    plain.map(vk::Format::from_raw).filter(refused).collect()
}

/// An empty compute shader that declares a 1D sampled image type.
#[rustfmt::skip]
const SHADER_WITH_1D: &[u32] = &[
    0x0723_0203, 0x0001_0000, 0, 7, 0,
    0x0002_0011, 1,                         // OpCapability Shader
    0x0002_0011, 43,                        // OpCapability Sampled1D
    0x0003_000e, 0, 1,                      // OpMemoryModel Logical GLSL450
    0x0004_000f, 5, 1, b'm' as u32,         // OpEntryPoint GLCompute %1 "m"
    0x0006_0010, 1, 17, 1, 1, 1,            // OpExecutionMode %1 LocalSize 1 1 1
    0x0002_0013, 2,                         // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                      // %3 = OpTypeFunction %2
    0x0003_0016, 4, 32,                     // %4 = OpTypeFloat 32
    0x0009_0019, 5, 4, 0, 0, 0, 0, 1, 0,    // %5 = OpTypeImage %4 1D 0 0 0 1 Unknown
    0x0005_0036, 2, 1, 0, 3,                // %1 = OpFunction %2 None %3
    0x0002_00f8, 6,                         // %6 = OpLabel
    0x0001_00fd,                            // OpReturn
    0x0001_0038,                            // OpFunctionEnd
];

/// Whether the driver refuses a module with `Sampled1D`. Running out of memory is no answer, and
/// comes back as the error.
///
/// # Safety
///
/// `create` and `destroy` must be the commands of `device`.
pub unsafe fn refuses_1d_shaders(
    device: vk::Device,
    create: vk::PFN_vkCreateShaderModule,
    destroy: vk::PFN_vkDestroyShaderModule,
) -> VkResult<bool> {
    let info = vk::ShaderModuleCreateInfo::default().code(SHADER_WITH_1D);
    let mut module = vk::ShaderModule::null();
    // SAFETY: the module is valid on every device, since Vulkan requires `Sampled1D`.
    match unsafe { create(device, &info, std::ptr::null(), &mut module) } {
        vk::Result::SUCCESS => {
            // SAFETY: the module was just made, and nothing else has it.
            unsafe { destroy(device, module, std::ptr::null()) };
            Ok(false)
        }
        error @ (vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => {
            Err(error)
        }
        _ => Ok(true),
    }
}
