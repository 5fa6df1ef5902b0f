//! Devices: each gets the services that its mends ask for, and the hooks of those.

use std::ffi::{CStr, c_char};
use std::mem::take;
use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature};
use vkmend_promote::{Request, Stage, version};
use vkmend_vk::commands;
use vkmend_vk::guard::{Service, guard, with};
use vkmend_vk::hooks::{self, Command, Hook};
use vkmend_vk::log::Level;
use vkmend_vk::protocol::{DeviceLink, Key, take_link};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, raw, trampolines};

use super::instance::Instance;
use super::mend::{Plans, Rules};
use super::next::Next;
use super::probe::run_trials;
use super::request;
use crate::command::{Commands, baking};
use crate::gpu::calls::Calls;
use crate::gpu::{BARRIERS_ADDED, Gpu, LATE_PIPELINES, Physical, Services, Totals};
use crate::meta::Meta;
use crate::meta::dummies::Dummies;
use crate::objects::{ObjectRules, Objects};
use crate::pipeline::{Owner, Pipelines};
use crate::vk::{self, Handle};

struct Device {
    gpu: Arc<Gpu>,
    pipelines: Arc<Pipelines>,
    next: Next,
    /// The commands that `vkGetDeviceProcAddr` does not find, though they may be there beneath.
    withheld: Vec<&'static str>,
}

service!(Device, gpu.log);

impl Device {
    fn lookup(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        let gpu = &self.gpu;
        if name == c"vkDestroyDevice" {
            return Some(commands::destroy_device.pointer(destroy));
        }
        let names_matter =
            gpu.services.contains(Services::PIPELINES) || gpu.log.enabled(Level::Info);
        let hooks = super::hooks_for(gpu.services).chain(HOOKS.iter().filter(|_| names_matter));
        let hook = hooks::find(hooks, name).map(|hook| hook.pointer);
        let is_brought = || super::brought_by(gpu.services).any(|it| it.names.contains(&name));
        match self.next.lookup(name) {
            Some(next) => hook.or(Some(next)),
            None => hook.filter(|_| is_brought()),
        }
    }
}

/// Every command that some device may have a hook for.
pub(super) fn hookable() -> impl Iterator<Item = Command> {
    super::hooks_for(Services::all()).chain(HOOKS).map(Hook::command).chain(Stage::commands())
}

/// Those of [`hookable`] that a driver need not have.
pub(super) fn brought() -> impl Iterator<Item = Command> {
    super::brought_by(Services::all()).chain(Stage::brought())
}

/// # Safety
///
/// That of `vkGetDeviceProcAddr`.
pub unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is terminated, and `handle` is null or a live device.
    unsafe {
        match raw::string(name)? {
            name if name == c"vkGetDeviceProcAddr" => {
                Some(commands::get_device_proc_addr.pointer(get_proc_addr))
            }
            _ if handle.is_null() => None,
            name => with(handle, module_path!(), |device: &Device| {
                let is_withheld = device.withheld.iter().any(|it| it.as_bytes() == name.to_bytes());
                if is_withheld { None } else { device.lookup(name) }
            }),
        }
    }
}

/// What the mends and the promote stage make of one request.
struct Enabled {
    /// What the promoted driver is asked for.
    request: Request,
    /// What the driver is asked for.
    for_driver: Request,
    stage: Stage,
    rules: Rules,
    services: Services,
    totals: Totals,
    description: String,
}

impl Enabled {
    /// `api_version` is the instance's.
    fn new(plans: &Plans, mut request: Request, api_version: u32) -> Self {
        let (mut rules, mut services, mut totals, mut on) =
            (Rules::default(), Services::empty(), Totals::default(), Vec::new());
        let api_version = api_version.min(plans.shown.api_version);
        version::expand(&plans.driver, &plans.shown, api_version, &mut request);
        let renders = |it: &Request| it.extensions.contains(&Extension::VK_KHR_dynamic_rendering);
        let wants_rendering = renders(&request);
        for (mend, offer) in plans.offers() {
            let needed = offer.services_for(&request);
            if offer.enable(&mut request, &mut rules) {
                services |= needed;
                rules
                    .owners
                    .resize(rules.pipelines.len(), Owner { mend: mend.name, services: needed });
                on.push((mend.name, offer.how()));
            }
        }
        if services.contains(Services::CAPTURES) {
            enable_captures(&plans.promotion.promoted, &mut request, &mut rules);
        }
        if services.contains(Services::COMPUTE)
            && request.features.contains(&Feature::vulkanMemoryModel)
        {
            // The barriers of the layer's compute shaders have that scope.
            let scope = Feature::vulkanMemoryModelDeviceScope;
            request.features.extend(plans.promotion.promoted.has(scope).then_some(scope));
        }
        request.narrow(&plans.shown, &plans.promotion.promoted);
        if wants_rendering && !renders(&request) {
            // A mend serves the extension, which brings `VK_ATTACHMENT_STORE_OP_NONE`.
            request.extensions.insert(Extension::VK_KHR_load_store_op_none);
        }
        let mut for_driver = request.clone();
        let mut stage = plans.promotion.enable(&plans.driver, api_version, &mut for_driver);
        if services.contains(Services::FEEDBACK) {
            stage.add(&vkmend_promote::FEEDBACK_FLAGS, &request, &plans.promotion.promoted);
        }
        if stage.parts_used().any(|part| part.can_lose_shaders) {
            services |= Services::SHADERS;
        }
        on.extend(stage.parts_used().map(|part| (part.name, part.how.into())));
        let of_mends = plans.of_mends.iter().flat_map(|(mend, _)| mend.totals);
        totals.counts.extend(
            [BARRIERS_ADDED, LATE_PIPELINES].iter().chain(of_mends).map(|&total| (total, 0)),
        );
        let description = plans.describe_device(on);
        Self { request, for_driver, stage, rules, services, totals, description }
    }
}

/// Enables what the layer's own queries need.
fn enable_captures(driver: &Driver, request: &mut Request, rules: &mut Rules) {
    const HOST_RESET: Extension = Extension::VK_EXT_host_query_reset;
    const WITH_DISCARD: Feature = Feature::primitivesGeneratedQueryWithRasterizerDiscard;

    rules.jobs_in_any_pass = true;
    request.extensions.extend(driver.has(HOST_RESET).then_some(HOST_RESET));
    request.features.insert(Feature::hostQueryReset);
    if request.features.contains(&Feature::primitivesGeneratedQuery) && driver.has(WITH_DISCARD) {
        request.features.insert(WITH_DISCARD);
    }
}

pub(super) unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    let (hook, failed) =
        (concat!(module_path!(), "::create"), vk::Result::ERROR_INITIALIZATION_FAILED);
    // SAFETY: `info` is valid and has the loader's link, whose commands have their names' types;
    // the driver has written `out` once it succeeds.
    unsafe {
        with(physical, hook, |instance: &Instance| {
            let tag = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
            let link: Option<DeviceLink> = match instance.is_wrapped {
                true => DeviceLink::to(instance.handle, instance.next_proc_addr),
                false => take_link((*info).p_next, tag),
            };
            let link = link.ok_or(failed)?;
            let lookup =
                |name: &CStr| (link.get_instance_proc_addr)(instance.handle, name.as_ptr());
            let create = commands::create_device.find(&lookup).ok_or(failed)?;

            let (mut plans, wanted, arena) =
                (instance.plans(physical)?, request::read(&*info), Arena::default());
            request::check(&wanted, &plans).map_err(|(error, name)| {
                log!(instance.log, Error, "a device cannot enable {name}, which the layer hides");
                error
            })?;
            let api_version = instance.queries.api_version;
            let mut enabled = Enabled::new(&plans, wanted.clone(), api_version);
            create(
                physical,
                &request::write(&enabled.for_driver, &arena, &plans, &wanted, *info)?,
                allocator,
                out,
            )
            .result()?;

            let (handle, physical) = (*out, describe(instance, physical));
            let next = Next::new(handle, link.get_device_proc_addr, take(&mut enabled.stage));
            let destroy = |_: &vk::Result| next.destroy_device(allocator);
            let group = chain::find::<vk::DeviceGroupDeviceCreateInfo>((*info).p_next);
            let group_size = group.map_or(1, |it| it.physical_device_count.max(1));
            next.start(&physical, group_size, &instance.log).inspect_err(destroy)?;
            let calls = Calls::load(&|name| next.lookup(name));
            let found = run_trials(
                &plans,
                &plans.driver,
                handle,
                calls.create_shader_module,
                calls.destroy_shader_module,
            );
            if let Some(driver) = found.inspect_err(destroy)? {
                plans = Arc::new(Plans::new(super::mends(), &instance.settings, driver));
                enabled = Enabled::new(&plans, wanted.clone(), api_version);
            }
            let Enabled { request, for_driver, rules, services, totals, description, .. } = enabled;
            let withheld = request::withheld_commands(&plans, api_version, &wanted, &for_driver);
            log!(instance.log, Info, "{description}");
            let added_geometry_stage = request
                .features
                .difference(&wanted.features)
                .any(|&it| it == Feature::geometryShader);
            let mut driver = request.enabled_in(&plans.promotion.promoted);
            // The layer's own data is pushed only where that costs nothing.
            let size = &mut driver.limits.max_push_constants_size;
            *size = plans.driver.limits.max_push_constants_size.min(*size);
            let (log, dump) = (instance.log.clone(), instance.dump.clone());
            let gpu = Gpu {
                device: handle,
                calls,
                services,
                driver,
                physical,
                log,
                dump,
                totals: Lock::new(totals),
                reported: Lock::default(),
            };
            let dummies =
                super::draw_trial::run_all(&gpu, &*info, &|name| next.lookup(name), &rules)
                    .inspect_err(destroy)?;
            start(Arc::new(gpu), rules, dummies, (next, withheld), added_geometry_stage);
            Ok(())
        })
    }
}

unsafe fn describe(instance: &Instance, handle: vk::PhysicalDevice) -> Physical {
    let (calls, mut memory) = (&instance.queries.calls, Default::default());
    // SAFETY: `handle` is the instance's, and each query gets room for its answer.
    let queue_families = raw::collect(|count, out| unsafe {
        (calls.get_physical_device_queue_family_properties)(handle, count, out);
        vk::Result::SUCCESS
    });
    // SAFETY: `handle` is the instance's, and `memory` is there to be written.
    unsafe { (calls.get_physical_device_memory_properties)(handle, &mut memory) };
    Physical {
        handle,
        memory,
        queue_families: queue_families.unwrap_or_default(),
        surface_capabilities: calls.get_physical_device_surface_capabilities_khr,
    }
}

unsafe fn start(
    gpu: Arc<Gpu>,
    rules: Rules,
    dummies: Option<Dummies>,
    (next, withheld): (Next, Vec<&'static str>),
    added_geometry_stage: bool,
) {
    let Rules {
        module_passes,
        images,
        transfers,
        resolves,
        pipelines,
        owners,
        passes,
        job_inputs,
        storage_inputs,
        jobs_in_any_pass,
        ..
    } = rules;
    // SAFETY: the `device` was just made.
    let key = unsafe { Key::of(gpu.device) };
    let substitutes = transfers.clone().map(|rules| rules as _);
    let objects = Objects::all().insert(
        key,
        Objects::new(
            gpu.clone(),
            ObjectRules {
                images,
                substitutes,
                passes,
                resolves,
                job_inputs,
                storage_inputs,
                jobs_in_any_pass,
            },
        ),
    );
    let meta = Meta::all().insert(key, Meta::new(objects.clone(), dummies));
    let pipelines = Pipelines::all().insert(
        key,
        Pipelines::new(objects.clone(), meta.clone(), module_passes, pipelines, owners),
    );
    if gpu.services.contains(Services::DRAWS) {
        Commands::all().insert(
            key,
            Commands::new(
                objects,
                meta,
                pipelines.clone(),
                baking::load_table(&|name| next.lookup(name)),
                added_geometry_stage,
                transfers,
            ),
        );
    }
    let device = Device::all().insert(key, Device { gpu: gpu.clone(), pipelines, next, withheld });
    trampolines::add(key, hookable(), &|name| device.lookup(name));
    gpu.open_totals();
}

pub(super) unsafe extern "system" fn destroy(handle: vk::Device, allocator: Allocator) {
    guard(concat!(module_path!(), "::destroy"), || {
        // SAFETY: `handle` is null or a live device.
        let Some(key) = (!handle.is_null()).then(|| unsafe { Key::of(handle) }) else { return };
        let Some(device) = Device::all().remove(key).and_then(Arc::into_inner) else { return };
        let Device { gpu, pipelines, next, .. } = device;
        gpu.log_totals();
        drop(pipelines);
        // The layer's own objects go first, users before what they use.
        trampolines::ROUTES.remove(key);
        Commands::all().remove(key);
        Pipelines::all().remove(key);
        Meta::all().remove(key);
        Objects::all().remove(key);
        // SAFETY: the runtime is done with the device, and `allocator` goes down as it came.
        unsafe { next.destroy_device(allocator) };
    });
}

hooks!(
    unsafe fn set_debug_utils_object_name_ext(
        device: &Device,
        handle: vk::Device,
        info: *const vk::DebugUtilsObjectNameInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, with a name that is null or terminated, and goes down as it came.
        unsafe {
            let name = raw::string((*info).p_object_name).map(CStr::to_string_lossy);
            device.pipelines.name(
                (*info).object_type,
                (*info).object_handle,
                name.as_deref().filter(|it| !it.is_empty()),
            );
            (device.gpu.calls.set_debug_utils_object_name_ext)(handle, info).result()
        }
    }
);
