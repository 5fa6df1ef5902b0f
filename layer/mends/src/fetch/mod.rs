//! Framebuffer fetch: `VK_EXT_shader_tile_image` and `inout`, served by input attachments.
//!
//! [`pipelines`] turns a shader's reads into reads of input attachments, [`passes`] says what a
//! pass with such a draw becomes, and [`draws`] keeps primitives in order where [`races`] finds that
//! the driver cannot, as [`cut`] plans it.

mod cut;
mod draws;
mod passes;
mod pipelines;
pub mod races;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::vk::{self, ImageAspectFlags as Aspects};
use vkmend_runtime::{
    DynamicRendering, ImageDescription, ImageQuery, ImageRules, Mend, Offer, Plan, Request, Rules,
    Services, VkResult,
};

pub use self::pipelines::reads_attachments;

const FETCH: Setting = Setting::switch("fetch");
const INOUT: Setting = Setting::flag("inout", false);
const DRIVER_ORDER: Setting = Setting::flag("driver_order", true);
const ORDER: Setting = Setting::one_of("order", &["exact", "draws", "assume"], "exact");

const EXTENSION: Extension = Extension::VK_EXT_shader_tile_image;
const READ_FEATURES: [Feature; 3] = [
    Feature::shaderTileImageColorReadAccess,
    Feature::shaderTileImageDepthReadAccess,
    Feature::shaderTileImageStencilReadAccess,
];
const ORDER_EXTENSIONS: [Extension; 2] = [
    Extension::VK_EXT_rasterization_order_attachment_access,
    Extension::VK_ARM_rasterization_order_attachment_access,
];
const ORDER_FEATURES: [(Aspects, Feature); 3] = [
    (Aspects::COLOR, Feature::rasterizationOrderColorAttachmentAccess),
    (Aspects::DEPTH, Feature::rasterizationOrderDepthAttachmentAccess),
    (Aspects::STENCIL, Feature::rasterizationOrderStencilAttachmentAccess),
];
const LOCAL_READ_EXTENSION: Extension = Extension::VK_KHR_dynamic_rendering_local_read;
const LOCAL_READ: Feature = Feature::dynamicRenderingLocalRead;
/// What Vulkan 1.4's local read may lack, unlike the extension's.
const LOCAL_READ_PROPERTIES: [Property; 2] = [
    Property::dynamicRenderingLocalReadDepthStencilAttachments,
    Property::dynamicRenderingLocalReadMultisampledAttachments,
];
const EVERY_ASPECT: Aspects = Aspects::from_raw(0b111);

pub const MEND: Mend = Mend {
    name: "fetch",
    settings: &[FETCH, INOUT, DRIVER_ORDER, ORDER],
    totals: &[draws::DRAWS_CUT],
    plan,
};

/// How far reads that the driver does not order are kept in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Exact,
    Draws,
    Assume,
}

/// How fetch works on one driver, and once it is enabled, on one device.
#[derive(Clone)]
struct Fetch {
    /// The layer serves the extension, at least in render passes.
    offered: bool,
    inout: bool,
    /// Dynamic rendering is left to the driver's own tile images.
    native: bool,
    dynamic_rendering: DynamicRendering,
    /// Whether it lacks each of [`LOCAL_READ_PROPERTIES`].
    local_read_lacks: [bool; 2],
    /// Its input attachments read the first layer, whichever is drawn to.
    misreads_layers: bool,
    /// What may be read. Being readable costs a tiler more for depth than for colour.
    readable: Aspects,
    /// What the driver reads in rasterization order, as far as it is trusted.
    driver_orders: Aspects,
    order: Order,
    max_inputs: u32,
    /// Whether fragment shaders can read `PrimitiveId`.
    primitive_id: bool,
    sample_shading: bool,
    /// Those that give the driver's order and its local read.
    extensions: [Option<Extension>; 2],
}

/// Whether tile image reads are served.
pub fn is_on(settings: &Settings) -> bool {
    settings.is_on(&FETCH, true)
}

/// Whether an output that is read before it is written fetches.
pub fn is_inout(settings: &Settings) -> bool {
    settings.is(&INOUT, "true")
}

/// Whether a draw that fetches the colours that it writes has to be cut.
pub fn cuts_for_colors(settings: &Settings, driver: &Driver) -> bool {
    settings.is(&ORDER, "exact") && !driver_orders(settings, driver).contains(Aspects::COLOR)
}

fn driver_orders(settings: &Settings, driver: &Driver) -> Aspects {
    let is_trusted = |name| driver.has(name) && settings.is(&DRIVER_ORDER, "true");
    let ordered = ORDER_FEATURES.into_iter().filter(|it| is_trusted(it.1));
    ordered.fold(Aspects::empty(), |all, it| all | it.0)
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (offered, inout) = (is_on(settings), is_inout(settings));
    // The driver's tile images know nothing of `inout`, or of render pass objects.
    let is_converted = crate::dynamic_rendering::is_on(settings, driver);
    let native = driver.has(EXTENSION) && !settings.is(&FETCH, "true") && !inout && !is_converted;
    let has = |name: &Extension| driver.has(name);
    let local_read_lacks =
        LOCAL_READ_PROPERTIES.map(|name| !has(&LOCAL_READ_EXTENSION) && driver.property(name) == 0);
    let fetch = Fetch {
        offered,
        inout,
        native,
        dynamic_rendering: match driver.has(LOCAL_READ) {
            true if local_read_lacks == [false; 2] && !is_converted => DynamicRendering::LocalRead,
            _ => DynamicRendering::RenderPasses,
        },
        local_read_lacks,
        misreads_layers: driver.property(Property::driverID)
            == vk::DriverId::MESA_LLVMPIPE.as_raw() as u64,
        readable: EVERY_ASPECT,
        driver_orders: driver_orders(settings, driver),
        order: match () {
            () if settings.is(&ORDER, "draws") => Order::Draws,
            () if settings.is(&ORDER, "assume") => Order::Assume,
            () => Order::Exact,
        },
        max_inputs: driver.limits.max_per_stage_descriptor_input_attachments,
        primitive_id: driver.has(Feature::geometryShader),
        sample_shading: driver.has(Feature::sampleRateShading),
        extensions: [
            ORDER_EXTENSIONS.into_iter().find(has),
            Some(LOCAL_READ_EXTENSION).filter(has),
        ],
    };
    Plan {
        lack: (!driver.has(EXTENSION)).then(|| EXTENSION.into()),
        offer: (offered || inout).then(|| Box::new(fetch) as _),
        ..Plan::default()
    }
}

impl Fetch {
    fn cuts(&self) -> bool {
        self.order == Order::Exact && !self.driver_orders.contains(self.readable)
    }
}

impl Offer for Fetch {
    fn how(&self) -> String {
        let own = match self.order {
            Order::Exact => "barriers and cut draws",
            Order::Draws => "barriers between draws",
            Order::Assume => "nothing",
        };
        let order = match self.driver_orders {
            EVERY_ASPECT => "the driver's rasterization order".into(),
            Aspects::NONE => own.into(),
            _ => format!("the driver's rasterization order or, for some aspects, {own}"),
        };
        let dynamic = match self.dynamic_rendering {
            _ if self.native => "the driver's own tile images",
            DynamicRendering::LocalRead => "local read",
            _ => "render pass objects",
        };
        format!("input attachments, ordered by {order}; dynamic rendering through {dynamic}")
    }

    fn services(&self) -> Services {
        if self.cuts() { Services::JOBS } else { Services::PASSES }
    }

    /// Most programs that enable these never fetch. Shader objects cannot draw in the render pass
    /// object that dynamic rendering may become.
    fn can_show(&self, extension: Extension) -> bool {
        extension == Extension::VK_EXT_descriptor_buffer
            || extension == Extension::VK_EXT_shader_object
                && self.dynamic_rendering != DynamicRendering::RenderPasses
    }

    fn show(&self, shown: &mut Driver) {
        if self.offered && !self.native {
            shown.offer_extension(EXTENSION, vk::EXT_SHADER_TILE_IMAGE_SPEC_VERSION);
            shown.features.extend(READ_FEATURES);
            shown.properties.extend([
                (
                    Property::shaderTileImageCoherentReadAccelerated,
                    self.driver_orders.contains(Aspects::COLOR).into(),
                ),
                // A barrier and rasterization order cover only the samples that a fragment does.
                (Property::shaderTileImageReadSampleFromPixelRateInvocation, 0),
                (Property::shaderTileImageReadFromHelperInvocation, 0),
            ]);
        }
    }

    /// Memory for an image, such as a hardware buffer, may be allocated from this answer. No device
    /// exists yet, so an image that could not be read is still granted.
    fn image_format(
        &self,
        image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        match self.usage(image.usage) {
            usage if usage == image.usage => query(image),
            usage => query(ImageDescription { usage, ..image }).or_else(|_| query(image)),
        }
    }

    fn enable(&self, Request { extensions, features }: &mut Request, rules: &mut Rules) -> bool {
        let (mut fetch, enabled) = (self.clone(), self.offered && extensions.contains(&EXTENSION));
        // A program that names no feature at all gets them all.
        if !enabled || READ_FEATURES.map(|it| features.contains(&it)) == [true, false, false] {
            fetch.readable = Aspects::COLOR;
        }
        if self.offered && !self.native {
            extensions.remove(&EXTENSION);
            features.retain(|it| !READ_FEATURES.contains(it));
        }
        let reads_colors = rules.needed_features.contains(&READ_FEATURES[0]);
        if !enabled && !self.inout && !reads_colors {
            return false;
        }
        // The driver's extension needs Vulkan 1.3, so only the application can ask for it.
        fetch.native &= enabled;
        features.extend((fetch.native && reads_colors).then_some(READ_FEATURES[0]));

        let [order_extension, local_read_extension] = self.extensions;
        fetch.driver_orders &= fetch.readable;
        extensions.extend(order_extension.filter(|_| !fetch.driver_orders.is_empty()));
        features.extend(
            ORDER_FEATURES
                .into_iter()
                .filter(|it| fetch.driver_orders.contains(it.0))
                .map(|it| it.1),
        );
        if fetch.native || !features.contains(&Feature::dynamicRendering) {
            fetch.dynamic_rendering = DynamicRendering::Driver;
        } else if self.dynamic_rendering == DynamicRendering::LocalRead {
            extensions.extend(local_read_extension);
            features.insert(LOCAL_READ);
        } else if features.contains(&LOCAL_READ) {
            // A render pass object cannot stand in for the application's own local read.
            fetch.dynamic_rendering = DynamicRendering::LocalRead;
        }
        // `PrimitiveId` picks one primitive out of a draw, and `inout` reads at `SampleId`.
        features.extend((fetch.cuts() && self.primitive_id).then_some(Feature::geometryShader));
        features.extend((self.inout && self.sample_shading).then_some(Feature::sampleRateShading));
        if fetch.cuts() {
            rules.job_inputs |= vk::BufferUsageFlags::INDEX_BUFFER;
        }

        let fetch = Arc::new(fetch);
        rules.images.push(fetch.clone());
        rules.pipelines.push(fetch.clone());
        rules.passes = Some(fetch);
        true
    }
}
