//! Devices: each gets a stack of only the mends that it needs.
//!
//! A mend is a small layer of its own. It loads its commands from what lies beneath it, so two
//! mends can hook one command without knowing of each other.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::Arc;

use vkmend_policy::driver::refuses_1d_shaders;
use vkmend_policy::settings::Switch;
use vkmend_policy::{Driver, Plan};

use super::instance::{Instance, with_instance};
use super::protocol::{DeviceLink, Key, take_link};
use crate::fetch::{self, Fetch};
use crate::frame::commands::{self, Hook, Pointer};
use crate::frame::guard::{Outcome, catch, guard};
use crate::frame::log::{Level, Log};
use crate::frame::request::Request;
use crate::frame::{Arena, Context, HandleMap, raw};
use crate::shaders::{self, Shaders};
use crate::vk::{self, Handle};
use crate::{gather, lower_1d};

static DEVICES: HandleMap<Device> = HandleMap::new();

commands! {
    struct Next {
        destroy: PFN_vkDestroyDevice => destroy;
        create_module: PFN_vkCreateShaderModule;
        destroy_module: PFN_vkDestroyShaderModule;
    }
}

commands! {
    pub struct Naming {
        name_object: PFN_vkSetDebugUtilsObjectNameEXT => name_object;
    }
}

pub struct Device {
    pub context: Arc<Context>,
    name: String,
    stack: Stack,
    next: Next,
    naming: Naming,
    pub shaders: Option<Shaders>,
    pub lower_1d: Option<lower_1d::Next>,
    pub fetch: Option<Box<Fetch>>,
}

/// The hooks of a device's mends, from the bottom up, over the next layer.
struct Stack {
    device: vk::Device,
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    hooks: Vec<&'static [Hook]>,
}

impl Stack {
    fn lookup(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the device lives as long as its stack.
        let next = unsafe { (self.get_proc_addr)(self.device, name.as_ptr()) }?;
        self.hooks.iter().rev().find_map(|hooks| commands::find(hooks, name)).or(Some(next))
    }

    /// Puts a mend on top.
    fn push<Mend>(
        &mut self,
        hooks: &[&'static [Hook]],
        make: impl FnOnce(commands::Lookup) -> Mend,
    ) -> Mend {
        let mend = make(&|name| self.lookup(name));
        self.hooks.extend(hooks);
        mend
    }
}

/// The whole of a hook of one mend. `mend` picks it from the device.
#[inline]
pub unsafe fn with_mend<Mend, R: Outcome, Hook: FnOnce(&Mend) -> R>(
    handle: vk::Device,
    mend: impl FnOnce(&Device) -> Option<&Mend>,
    body: Hook,
) -> R::Raw {
    // SAFETY: valid usage keeps the device alive.
    let Some(device) = DEVICES.get(unsafe { Key::of(handle) }) else { return R::FAILED };
    let Some(mend) = mend(device) else { return R::FAILED };
    catch::<Hook, R>(&device.context.log, || body(mend)).map_or(R::FAILED, R::raw)
}

pub unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    const OWN: &[Hook] = commands!(@hooks [PFN_vkGetDeviceProcAddr] get_proc_addr;);
    // SAFETY: valid usage.
    unsafe {
        let name = raw::string(name)?;
        let own = commands::find(OWN, name);
        if own.is_some() || handle.is_null() {
            return own;
        }
        with_mend(handle, |device| Some(&device.stack), |stack| stack.lookup(name))
    }
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: valid usage, and the loader's protocol.
    unsafe {
        with_instance(physical, |instance| {
            let failed = vk::Result::ERROR_INITIALIZATION_FAILED;
            let tag = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
            let link: DeviceLink = take_link((*info).p_next, tag).ok_or(failed)?;
            let create = (link.get_instance_proc_addr)(instance.handle, c"vkCreateDevice".as_ptr());
            let create = transmute::<Pointer, vk::PFN_vkCreateDevice>(create.ok_or(failed)?);
            let adapter = instance.adapter(physical)?;

            let arena = Arena::default();
            let mut request = Request::new(*info, &arena);
            gather::amend_request(&adapter.plan, &mut request)?;
            let fetch = fetch::offer::amend_request(instance, physical, adapter, &mut request)?;
            create(physical, &request.finish()?, allocator, out).result()?;

            let mut stack =
                Stack { device: *out, get_proc_addr: link.get_device_proc_addr, hooks: Vec::new() };
            let next = stack.push(&[Next::HOOKS], Next::load);
            let mut driver = adapter.driver.clone();
            if instance.settings.lower_1d == Switch::Auto && !driver.lacks_1d() {
                driver.refuses_1d_shaders =
                    refuses_1d_shaders(*out, next.create_module, next.destroy_module)
                        .inspect_err(|_| (next.destroy)(*out, allocator))?;
            }
            DEVICES.insert(Key::of(*out), Device::new(instance, driver, stack, next, fetch));
            Ok(())
        })
    }
}

impl Device {
    fn new(
        instance: &Instance,
        driver: Driver,
        mut stack: Stack,
        next: Next,
        fetch: Option<fetch::Setup>,
    ) -> Self {
        let plan = Plan::new(&instance.settings, &driver);
        let log = &instance.log;
        log!(log, Info, "{}", describe(&driver, &plan, fetch.is_some()));
        let context = Arc::new(Context {
            device: stack.device,
            log: log.clone(),
            dump: instance.dump.clone(),
            totals: Default::default(),
        });

        let names_matter = fetch.is_some() || log.enabled(Level::Info);
        let naming = stack.push(names_matter.then_some(Naming::HOOKS).as_slice(), Naming::load);
        // The hook table, from the driver up. Fetch rewrites a module again for each pipeline, so
        // it comes beneath the passes that run once.
        let fetch =
            fetch.map(|setup| stack.push(fetch::HOOKS, |next| Fetch::new(&context, setup, next)));
        let lower_1d =
            plan.lower_1d.then(|| stack.push(&[lower_1d::Next::HOOKS], lower_1d::Next::load));
        let shaders = shaders::options(&plan).map(|options| {
            stack.push(shaders::hooks(log), |next| Shaders::new(&context, options, next))
        });
        Self { context, name: driver.name, stack, next, naming, shaders, lower_1d, fetch }
    }
}

fn describe(driver: &Driver, plan: &Plan, fetch_enabled: bool) -> String {
    let findings = plan.explain(driver);
    let lacks = findings.iter().filter_map(|finding| finding.lack.clone()).collect();
    let on = findings
        .iter()
        .filter(|finding| finding.mend != "fetch" || fetch_enabled)
        .filter_map(|finding| Some(format!("{} ({})", finding.mend, finding.how.as_ref()?)))
        .collect();
    let list =
        |items: Vec<String>| if items.is_empty() { "nothing".into() } else { items.join("; ") };
    format!("{} lacks: {}. Mends on: {}", driver.name, list(lacks), list(on))
}

unsafe extern "system" fn destroy(handle: vk::Device, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: valid usage. Only live devices are ever looked up.
    guard(&Log::DEFAULT, || unsafe {
        if !handle.is_null()
            && let Some(device) = DEVICES.remove(Key::of(handle))
        {
            device.context.log_totals(&device.name);
            let destroy = device.next.destroy;
            // The mends' own objects go first.
            drop(device);
            destroy(handle, allocator);
            DEVICES.trim();
        }
    });
}

unsafe extern "system" fn name_object(
    handle: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_mend(
            handle,
            |device| Some(device),
            |device| {
                let (kind, object) = ((*info).object_type, (*info).object_handle);
                let name = raw::string((*info).p_object_name).map(CStr::to_string_lossy);
                let name = name.as_deref().filter(|name| !name.is_empty());
                device.shaders.iter().for_each(|shaders| shaders.name(kind, object, name));
                device.fetch.iter().for_each(|fetch| fetch.name(kind, object, name));
                (device.naming.name_object)(handle, info).result()
            },
        )
    }
}
