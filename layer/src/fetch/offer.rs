//! What the application is told about tile images, and what its device is created with.

use vkmend_policy::driver::Order;

use crate::frame::request::Request;
use crate::frame::{VkResult, chain};
use crate::loader::instance::{self, Adapter, Instance};
use crate::vk;

/// How fetch works on one device.
#[derive(Clone, Copy)]
pub struct Setup {
    pub inout: bool,
    /// The driver was given the extension, and takes modules that use it.
    pub native: bool,
    pub dynamic: Dynamic,
    /// Depth and stencil may be read. Otherwise they are left alone: being readable costs a tiler
    /// more for them than for colour.
    pub depth_stencil: bool,
    /// The aspects that the driver reads in rasterization order.
    pub order: Order,
    pub limits: vk::PhysicalDeviceLimits,
    /// Some aspect that may be read is not in the driver's order, so draws may be cut.
    pub cuts: bool,
    /// A bit for each queue family that can compute.
    pub compute_families: u64,
    /// Whether fragment shaders can read `PrimitiveId`.
    pub primitive_id: bool,
    /// The layer enabled `geometryShader` for that, unknown to the application.
    pub added_geometry_stage: bool,
    pub separate_depth_stencil_layouts: bool,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub physical: vk::PhysicalDevice,
    pub surface_capabilities: vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR,
}

impl Setup {
    /// With no `PrimitiveId`, lists are the only way to cut some draws. A pipeline that needs them
    /// may be made in the middle of a pass, so every pass is deferred.
    pub fn always_defers(&self) -> bool {
        self.cuts && !self.primitive_id
    }

    /// Whether the driver gets each part of a suspended pass as a whole one: because one part may
    /// be converted where the next is not, or because lists are made before each.
    pub fn hides_suspension(&self) -> bool {
        match self.dynamic {
            Dynamic::Driver => false,
            Dynamic::LocalRead => self.always_defers(),
            Dynamic::RenderPasses { .. } => true,
        }
    }
}

/// What serves dynamic rendering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dynamic {
    /// The driver's own tile images; or nothing, as it is not enabled.
    Driver,
    LocalRead,
    /// Render pass objects, which shader objects cannot draw in.
    RenderPasses {
        shader_objects: bool,
    },
}

fn emulated(adapter: &Adapter) -> bool {
    adapter.plan.fetch.offered && !adapter.plan.fetch.native
}

/// The extension, if it has to be added to the driver's.
pub fn extension(adapter: &Adapter) -> Option<vk::ExtensionProperties> {
    (emulated(adapter) && !adapter.driver.tile_images).then(|| {
        instance::extension(vk::EXT_SHADER_TILE_IMAGE_NAME, vk::EXT_SHADER_TILE_IMAGE_SPEC_VERSION)
    })
}

/// Has the driver answer the rest of `out` through `query`, and answers for tile images.
pub unsafe fn query_features(
    adapter: &Adapter,
    out: *mut vk::PhysicalDeviceFeatures2,
    query: impl FnOnce(),
) {
    if !emulated(adapter) {
        return query();
    }
    // SAFETY: valid usage.
    let own = unsafe {
        chain::keep_back::<vk::PhysicalDeviceShaderTileImageFeaturesEXT>(out.cast(), query)
    };
    if let Some(features) = own {
        features.shader_tile_image_color_read_access = vk::TRUE;
        features.shader_tile_image_depth_read_access = vk::TRUE;
        features.shader_tile_image_stencil_read_access = vk::TRUE;
    }
}

/// As [`query_features`].
pub unsafe fn query_properties(
    adapter: &Adapter,
    out: *mut vk::PhysicalDeviceProperties2,
    query: impl FnOnce(),
) {
    if !emulated(adapter) {
        return query();
    }
    // SAFETY: valid usage.
    let own = unsafe {
        chain::keep_back::<vk::PhysicalDeviceShaderTileImagePropertiesEXT>(out.cast(), query)
    };
    if let Some(properties) = own {
        properties.shader_tile_image_coherent_read_accelerated =
            adapter.plan.fetch.order.color.into();
        // Input attachments allow both.
        properties.shader_tile_image_read_sample_from_pixel_rate_invocation = vk::TRUE;
        properties.shader_tile_image_read_from_helper_invocation = vk::TRUE;
    }
}

/// Trades the extension for what serves it. `None` if the device does not use fetch.
pub unsafe fn amend_request(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    adapter: &Adapter,
    request: &mut Request,
) -> VkResult<Option<Setup>> {
    let Adapter { driver, plan } = adapter;
    let plan = plan.fetch;
    let enabled = plan.offered && request.has_extension(vk::EXT_SHADER_TILE_IMAGE_NAME);
    // A program that names no feature at all gets them all.
    let colors_only = request.enables(|own: &vk::PhysicalDeviceShaderTileImageFeaturesEXT| {
        (own.shader_tile_image_depth_read_access == 0
            && own.shader_tile_image_stencil_read_access == 0)
            .into()
    });
    let depth_stencil = enabled && !colors_only;
    if emulated(adapter) {
        request.remove_extension(vk::EXT_SHADER_TILE_IMAGE_NAME);
        request.remove::<vk::PhysicalDeviceShaderTileImageFeaturesEXT>()?;
    }
    if !enabled && !plan.inout {
        return Ok(None);
    }

    if let Some(extension) = driver.order_extension.filter(|_| plan.order.any()) {
        request.add_extension(extension);
        let order = request
            .edit_or_add::<vk::PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT>()?;
        order.rasterization_order_color_attachment_access = plan.order.color.into();
        order.rasterization_order_depth_attachment_access = plan.order.depth.into();
        order.rasterization_order_stencil_attachment_access = plan.order.stencil.into();
    }
    let features = request.features()?;
    let had_geometry_stage = features.geometry_shader != 0;
    // `PrimitiveId` picks one primitive out of a draw, and `inout` reads at `SampleId`.
    let cuts = !plan.order.color || (depth_stencil && !(plan.order.depth && plan.order.stencil));
    if cuts {
        features.geometry_shader |= driver.features.geometry_shader;
    }
    if plan.inout {
        features.sample_rate_shading |= driver.features.sample_rate_shading;
    }
    let primitive_id = features.geometry_shader != 0;

    let mut families = [vk::QueueFamilyProperties::default(); 64];
    let mut family_count = families.len() as u32;
    let mut memory = vk::PhysicalDeviceMemoryProperties::default();
    // SAFETY: the instance was found by this device.
    unsafe {
        (instance.next.memory)(physical, &mut memory);
        (instance.next.queue_families)(physical, &mut family_count, families.as_mut_ptr());
    }
    let computes =
        |family: &vk::QueueFamilyProperties| family.queue_flags.contains(vk::QueueFlags::COMPUTE);
    let compute_families =
        (0..).zip(&families).map(|(bit, family)| u64::from(computes(family)) << bit).sum();
    Ok(Some(Setup {
        inout: plan.inout,
        native: plan.native,
        dynamic: serve_dynamic_rendering(adapter, request)?,
        depth_stencil,
        order: if depth_stencil {
            plan.order
        } else {
            Order { color: plan.order.color, ..Order::default() }
        },
        limits: driver.limits,
        cuts,
        compute_families,
        primitive_id,
        added_geometry_stage: primitive_id && !had_geometry_stage,
        separate_depth_stencil_layouts: request
            .enables(|all: &vk::PhysicalDeviceVulkan12Features| all.separate_depth_stencil_layouts)
            || request.enables(|own: &vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures| {
                own.separate_depth_stencil_layouts
            }),
        memory,
        physical,
        surface_capabilities: instance.next.surface,
    }))
}

fn serve_dynamic_rendering(adapter: &Adapter, request: &mut Request) -> VkResult<Dynamic> {
    type LocalRead<'a> = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR<'a>;

    let used = request.enables(|all: &vk::PhysicalDeviceVulkan13Features| all.dynamic_rendering)
        || request
            .enables(|own: &vk::PhysicalDeviceDynamicRenderingFeatures| own.dynamic_rendering);
    if !used || adapter.plan.fetch.native {
        return Ok(Dynamic::Driver);
    }
    if adapter.plan.fetch.local_read {
        request.add_extension(vk::KHR_DYNAMIC_RENDERING_LOCAL_READ_NAME);
        // A chain may hold only one of the two structures.
        match request.edit::<vk::PhysicalDeviceVulkan14Features>()? {
            Some(all) => all.dynamic_rendering_local_read = vk::TRUE,
            None => request.edit_or_add::<LocalRead>()?.dynamic_rendering_local_read = vk::TRUE,
        }
    }
    if request.enables(|all: &vk::PhysicalDeviceVulkan14Features| all.dynamic_rendering_local_read)
        || request.enables(|own: &LocalRead| own.dynamic_rendering_local_read)
    {
        return Ok(Dynamic::LocalRead);
    }
    let shader_objects =
        request.enables(|own: &vk::PhysicalDeviceShaderObjectFeaturesEXT| own.shader_object);
    Ok(Dynamic::RenderPasses { shader_objects })
}
