//! Android's Vulkan loader, played on Linux: it opens the layer and lavapipe itself, and joins them.
//!
//! It differs from Linux's loader as Android's does. It reads no manifest and negotiates no version,
//! asks about a null physical device, closes the layer after discovery, and passes an instance link
//! of two fields. That link lies against an unreadable page here, so a read of a third one crashes.
//! It has trampolines only for core and swapchain commands: `vkGetInstanceProcAddr` asks the layer
//! for the rest.
//!
//! As [Android 12](Android::twelve) it knows only Vulkan 1.1, and the weak layer plays its driver.

use std::ffi::{CStr, c_char, c_void};
use std::mem::{transmute, transmute_copy};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, slice};

use ash::vk::{self, Handle};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;
use vkmend_policy::registry::LATER_COMMANDS;
use vkmend_tests::*;

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The loader's structure in the chain of a create-info.
#[repr(C)]
struct LayerCreateInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    /// 0: `value` is a [`Link`]. 1: it is the function that sets an object's dispatch word.
    function: u32,
    value: *const c_void,
}

/// On Android an instance's link ends after `instance_proc_addr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Link {
    next: *const Link,
    instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

const BOTTOM: Link = Link {
    next: null(),
    instance_proc_addr: bottom::instance_proc_addr,
    device_proc_addr: bottom::device_proc_addr,
};

static IS_TWELVE: AtomicBool = AtomicBool::new(false);
static LAYER: Mutex<Option<Library>> = Mutex::new(None);
/// This loader has one instance at a time.
static INSTANCE: Mutex<vk::Instance> = Mutex::new(vk::Instance::null());
static DRIVER: LazyLock<vk::PFN_vkGetInstanceProcAddr> = LazyLock::new(|| {
    let lavapipe = Box::leak(Box::new(open(&Driver::Lavapipe.library(), 0).unwrap()));
    // SAFETY: the driver's exports have these types.
    unsafe {
        type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
        let negotiate: Negotiate = export(lavapipe, "vk_icdNegotiateLoaderICDInterfaceVersion");
        negotiate(&mut 5).result().unwrap();
        export(lavapipe, "vk_icdGetInstanceProcAddr")
    }
});

/// Where an application takes its device's commands from.
#[derive(Clone, Copy)]
pub enum Lookup {
    Device,
    /// As volk does, until it is given a device.
    Instance,
}

/// One test's turn with the loader, and a copy of the layer that no other test has loaded.
pub struct Android {
    path: PathBuf,
    _folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Android {
    pub fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let folder = tempfile::tempdir_in(paths::scratch("android")).unwrap();
        let path = folder.path().join("libVkLayer_mend.so");
        fs::copy(paths::mend_library(), &path).unwrap();
        let turn = TURN.lock();
        IS_TWELVE.store(false, Relaxed);
        *LAYER.lock() = None;
        Self { path, _folder: folder, _turn: turn }
    }

    /// A loader of Vulkan 1.1. An instance's setup must have the weak layer's options.
    pub fn twelve() -> Self {
        let android = Self::start();
        IS_TWELVE.store(true, Relaxed);
        android
    }

    /// The way in of an application that names no layer, and gives the loader to `vkmendWrap`.
    pub fn wrapped(&self) -> ash::Entry {
        type ProcAddr = vk::PFN_vkGetInstanceProcAddr;
        // SAFETY: this is the type of `vkmendWrap`, whose library is never closed.
        unsafe {
            let library = Box::leak(Box::new(open(&self.path, 0).unwrap()));
            let wrap: unsafe extern "system" fn(ProcAddr) -> ProcAddr =
                export(library, "vkmendWrap");
            let get_instance_proc_addr = wrap(top::instance_proc_addr);
            ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
        }
    }

    /// The layer's instance and device extensions, found as Android finds them.
    pub fn discover(&self) -> [Vec<String>; 2] {
        discover(&self.path)
    }

    /// Opens the layer, and gives the application's way in.
    pub fn open(&self, lookup: Lookup) -> ash::Entry {
        *LAYER.lock() = Some(open(&self.path, 0).unwrap());
        let get_instance_proc_addr = match lookup {
            Lookup::Device => top::instance_proc_addr,
            Lookup::Instance => volk::instance_proc_addr,
        };
        // SAFETY: both functions answer as a loader does.
        unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) }
    }

    /// What Android does once the last instance is destroyed.
    pub fn close(&self) {
        LAYER.lock().take().unwrap().close().unwrap();
    }

    pub fn is_loaded(&self) -> bool {
        open(&self.path, libc::RTLD_NOLOAD).is_some()
    }
}

fn open(path: &Path, flags: i32) -> Option<Library> {
    // SAFETY: the layer and the driver are made to be opened.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | flags) }.ok()
}

unsafe fn export<F: Copy>(library: &Library, name: &str) -> F {
    // SAFETY: the caller names the symbol's type.
    *unsafe { library.get::<F>(name.as_bytes()) }.unwrap()
}

/// Calls an enumerating command twice, as applications do.
fn list<T: Default + Clone>(enumerate: impl Fn(&mut u32, *mut T) -> vk::Result) -> Vec<T> {
    let mut count = 0;
    enumerate(&mut count, null_mut()).result().unwrap();
    let mut items = vec![T::default(); count as usize];
    enumerate(&mut count, items.as_mut_ptr()).result().unwrap();
    items
}

fn discover(path: &Path) -> [Vec<String>; 2] {
    let library = open(path, 0).unwrap();
    let nothing = vk::PhysicalDevice::null();
    // SAFETY: each export has its specified type, and Android passes a null physical device.
    let extensions = unsafe {
        let of_instance: vk::PFN_vkEnumerateInstanceLayerProperties =
            export(&library, "vkEnumerateInstanceLayerProperties");
        let of_device: vk::PFN_vkEnumerateDeviceLayerProperties =
            export(&library, "vkEnumerateDeviceLayerProperties");
        let layers = list(|count, out| of_instance(count, out));
        let device_layers = list(|count, out| of_device(nothing, count, out));
        let bytes = |layers: &[vk::LayerProperties]| {
            slice::from_raw_parts(layers.as_ptr().cast::<u8>(), size_of_val(layers)).to_vec()
        };
        assert_eq!(bytes(&layers), bytes(&device_layers));
        assert_eq!(layers.len(), 1);
        assert_eq!(layers[0].layer_name_as_c_str(), Ok(MEND));

        let of_instance: vk::PFN_vkEnumerateInstanceExtensionProperties =
            export(&library, "vkEnumerateInstanceExtensionProperties");
        let of_device: vk::PFN_vkEnumerateDeviceExtensionProperties =
            export(&library, "vkEnumerateDeviceExtensionProperties");
        [
            list(|count, out| of_instance(MEND.as_ptr(), count, out)),
            list(|count, out| of_device(nothing, MEND.as_ptr(), count, out)),
        ]
    };
    library.close().unwrap();
    let name = |it: &vk::ExtensionProperties| {
        it.extension_name_as_c_str().unwrap().to_string_lossy().into()
    };
    extensions.map(|list| list.iter().map(name).collect())
}

/// The driver's command of that name.
unsafe fn driver<F>(name: &CStr) -> F {
    let instance = *INSTANCE.lock();
    // SAFETY: the caller names the command's type, which is a function pointer.
    unsafe { transmute_copy(&DRIVER(instance, name.as_ptr()).unwrap()) }
}

/// What vkmend is linked to.
fn beneath_vkmend() -> Link {
    /// `VkNegotiateLayerInterface`, which is the weak layer's only way in.
    #[repr(C)]
    struct Negotiation(u32, usize, u32, vk::PFN_vkGetInstanceProcAddr, vk::PFN_vkGetDeviceProcAddr);

    static WEAK: LazyLock<Negotiation> = LazyLock::new(|| {
        let weak = Box::leak(Box::new(open(&paths::weak_library(), 0).unwrap()));
        let mut found = Negotiation(1, 0, 2, BOTTOM.instance_proc_addr, BOTTOM.device_proc_addr);
        type Negotiate = unsafe extern "system" fn(*mut Negotiation) -> vk::Result;
        // SAFETY: the export has its specified type, and writes only what `found` has.
        unsafe { export::<Negotiate>(weak, "vkNegotiateLoaderLayerInterfaceVersion")(&mut found) }
            .result()
            .unwrap();
        found
    });
    match IS_TWELVE.load(Relaxed) {
        true => Link { next: &BOTTOM, instance_proc_addr: WEAK.3, device_proc_addr: WEAK.4 },
        false => BOTTOM,
    }
}

/// The first layer, which is vkmend by its exports if that is open, and the link that it gets.
fn first_layer() -> (Link, Link) {
    let (beneath, layer) = (beneath_vkmend(), LAYER.lock());
    let Some(layer) = &*layer else { return (beneath, BOTTOM) };
    // SAFETY: each export has its specified type.
    let (instance_proc_addr, device_proc_addr) =
        unsafe { (export(layer, "vkGetInstanceProcAddr"), export(layer, "vkGetDeviceProcAddr")) };
    (Link { next: null(), instance_proc_addr, device_proc_addr }, beneath)
}

/// The first layer's `vkGetInstanceProcAddr`.
unsafe fn layer(instance: vk::Instance, name: &CStr) -> vk::PFN_vkVoidFunction {
    // SAFETY: `instance` is null or the layer's.
    unsafe { (first_layer().0.instance_proc_addr)(instance, name.as_ptr()) }
}

macro_rules! command {
    ($function:expr) => {
        transmute::<*const (), vk::PFN_vkVoidFunction>($function as *const ())
    };
}

/// Gives `object` the dispatch word of `parent`.
unsafe extern "system" fn adopt(parent: *const usize, object: *mut usize) -> vk::Result {
    // SAFETY: a dispatchable object starts with that word.
    unsafe { *object = *parent };
    vk::Result::SUCCESS
}

/// What stands between the layer and the driver: it gives each new object its dispatch word.
pub mod bottom {
    use super::*;

    /// The dispatch word of an instance's objects, or a device's, is the address of that parent.
    unsafe fn mark(parent: impl Handle, object: impl Handle) {
        // SAFETY: a dispatchable object starts with a word that is the loader's.
        unsafe { *(object.as_raw() as *mut u64) = parent.as_raw() };
    }

    fn own(name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: callers give each pointer back the type of its name.
        unsafe {
            match name.to_bytes() {
                b"vkGetInstanceProcAddr" => command!(instance_proc_addr),
                b"vkGetDeviceProcAddr" => command!(device_proc_addr),
                b"vkCreateInstance" => command!(create_instance),
                b"vkEnumeratePhysicalDevices" => command!(physical_devices),
                b"vkCreateDevice" => command!(create_device),
                b"vkGetDeviceQueue" => command!(queue),
                b"vkAllocateCommandBuffers" => command!(command_buffers),
                _ => None,
            }
        }
    }

    pub unsafe extern "system" fn instance_proc_addr(
        instance: vk::Instance,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction {
        // SAFETY: the caller's arguments, passed on.
        unsafe {
            let text = CStr::from_ptr(name);
            let is_later = LATER_COMMANDS.iter().any(|it| it.0 > 1 && text.to_str() == Ok(it.1));
            let found = own(text).or_else(|| DRIVER(instance, name));
            found.filter(|_| !(is_later && IS_TWELVE.load(Relaxed)))
        }
    }

    pub unsafe extern "system" fn device_proc_addr(
        device: vk::Device,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction {
        // SAFETY: the caller's arguments, passed on.
        unsafe {
            let next: vk::PFN_vkGetDeviceProcAddr = driver(c"vkGetDeviceProcAddr");
            own(CStr::from_ptr(name)).or_else(|| next(device, name))
        }
    }

    unsafe extern "system" fn create_instance(
        info: *const vk::InstanceCreateInfo,
        allocator: Allocator,
        instance: *mut vk::Instance,
    ) -> vk::Result {
        // SAFETY: the caller's arguments, less the layer, which is the loader's affair.
        unsafe {
            let info = (*info).enabled_layer_names(&[]);
            *INSTANCE.lock() = vk::Instance::null();
            let create: vk::PFN_vkCreateInstance = driver(c"vkCreateInstance");
            create(&info, allocator, instance).result().unwrap();
            *INSTANCE.lock() = *instance;
            mark(*instance, *instance);
        }
        vk::Result::SUCCESS
    }

    unsafe extern "system" fn physical_devices(
        instance: vk::Instance,
        count: *mut u32,
        devices: *mut vk::PhysicalDevice,
    ) -> vk::Result {
        // SAFETY: the caller's arguments, passed on; lavapipe has one device.
        unsafe {
            let next: vk::PFN_vkEnumeratePhysicalDevices = driver(c"vkEnumeratePhysicalDevices");
            let result = next(instance, count, devices);
            devices.as_ref().inspect(|&&device| mark(instance, device));
            result
        }
    }

    unsafe extern "system" fn create_device(
        physical: vk::PhysicalDevice,
        info: *const vk::DeviceCreateInfo,
        allocator: Allocator,
        device: *mut vk::Device,
    ) -> vk::Result {
        // SAFETY: the caller's arguments, passed on.
        unsafe {
            let create: vk::PFN_vkCreateDevice = driver(c"vkCreateDevice");
            create(physical, info, allocator, device).result().unwrap();
            mark(*device, *device);
        }
        vk::Result::SUCCESS
    }

    unsafe extern "system" fn queue(device: vk::Device, family: u32, at: u32, out: *mut vk::Queue) {
        // SAFETY: the caller's arguments, passed on.
        unsafe {
            driver::<vk::PFN_vkGetDeviceQueue>(c"vkGetDeviceQueue")(device, family, at, out);
            mark(device, *out);
        }
    }

    unsafe extern "system" fn command_buffers(
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        buffers: *mut vk::CommandBuffer,
    ) -> vk::Result {
        // SAFETY: the caller's arguments, passed on.
        unsafe {
            let allocate: vk::PFN_vkAllocateCommandBuffers = driver(c"vkAllocateCommandBuffers");
            allocate(device, info, buffers).result().unwrap();
            (0..(*info).command_buffer_count as usize)
                .for_each(|at| mark(device, *buffers.add(at)));
        }
        vk::Result::SUCCESS
    }
}

/// What stands between the application and the layer: it puts the links in the create-infos.
mod top {
    use super::*;

    unsafe extern "system" fn version_1_1(out: *mut u32) -> vk::Result {
        // SAFETY: `out` is there to be written.
        unsafe { out.write(vk::API_VERSION_1_1) };
        vk::Result::SUCCESS
    }

    pub unsafe extern "system" fn instance_proc_addr(
        instance: vk::Instance,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction {
        // SAFETY: callers give each pointer back the type of its name.
        unsafe {
            let name = CStr::from_ptr(name);
            match name.to_bytes() {
                b"vkCreateInstance" => command!(create_instance),
                b"vkCreateDevice" => command!(create_device),
                b"vkGetDeviceProcAddr" => command!(first_layer().0.device_proc_addr),
                b"vkEnumerateInstanceVersion" if IS_TWELVE.load(Relaxed) => command!(version_1_1),
                _ if instance.is_null() => None,
                _ => layer(instance, name),
            }
        }
    }

    /// Calls `create` with a chain that starts with the loader's two structures.
    fn linked(
        s_type: vk::StructureType,
        link: *const Link,
        p_next: *const c_void,
        create: impl FnOnce(*const c_void) -> vk::Result,
    ) -> vk::Result {
        let mut link = LayerCreateInfo { s_type, p_next, function: 0, value: link.cast() };
        let p_next = (&raw mut link).cast_const().cast();
        let callback = LayerCreateInfo { s_type, p_next, function: 1, value: adopt as *const _ };
        create((&raw const callback).cast())
    }

    unsafe extern "system" fn create_instance(
        info: *const vk::InstanceCreateInfo,
        allocator: Allocator,
        instance: *mut vk::Instance,
    ) -> vk::Result {
        // SAFETY: the link's two fields are the last of a new readable page.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let pages = libc::mmap(null_mut(), 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(pages, page, libc::PROT_READ | libc::PROT_WRITE), 0);
            let link = pages.byte_add(page).cast::<[*const (); 2]>().sub(1);
            let Link { next, instance_proc_addr, .. } = first_layer().1;
            *link = [next.cast(), instance_proc_addr as *const ()];

            let create = layer(vk::Instance::null(), c"vkCreateInstance").unwrap();
            let create: vk::PFN_vkCreateInstance = transmute(create);
            let s_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
            linked(s_type, link.cast(), (*info).p_next, |p_next| {
                create(&vk::InstanceCreateInfo { p_next, ..*info }, allocator, instance)
            })
        }
    }

    unsafe extern "system" fn create_device(
        physical: vk::PhysicalDevice,
        info: *const vk::DeviceCreateInfo,
        allocator: Allocator,
        device: *mut vk::Device,
    ) -> vk::Result {
        // SAFETY: the caller's arguments, with a longer chain.
        unsafe {
            let instance = *INSTANCE.lock();
            let create = layer(instance, c"vkCreateDevice").unwrap();
            let create: vk::PFN_vkCreateDevice = transmute(create);
            linked(
                vk::StructureType::LOADER_DEVICE_CREATE_INFO,
                &first_layer().1,
                (*info).p_next,
                |p_next| {
                    create(physical, &vk::DeviceCreateInfo { p_next, ..*info }, allocator, device)
                },
            )
        }
    }
}

/// Whether Android's loader has a trampoline for the command, which leads into its device's chain.
pub fn has_trampoline(name: &str) -> bool {
    let of_swapchains = ["Swapchain", "Present", "AcquireNextImage"];
    let vendor = name.trim_end_matches(|it: char| it.is_ascii_uppercase()).len() + 2 <= name.len();
    let is_unknown =
        IS_TWELVE.load(Relaxed) && LATER_COMMANDS.iter().any(|it| it.0 > 1 && it.1 == name);
    !vendor && !is_unknown
        || name.ends_with("KHR") && of_swapchains.iter().any(|word| name.contains(word))
}

/// The harness asks `vkGetDeviceProcAddr`. This answers with what `vkGetInstanceProcAddr` leads to.
mod volk {
    use super::*;

    pub unsafe extern "system" fn instance_proc_addr(
        instance: vk::Instance,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction {
        // SAFETY: the caller's arguments, passed on; it gives the pointer back the type of its name.
        unsafe {
            match CStr::from_ptr(name).to_bytes() {
                b"vkGetDeviceProcAddr" => command!(device_proc_addr),
                _ => top::instance_proc_addr(instance, name),
            }
        }
    }

    unsafe extern "system" fn device_proc_addr(
        device: vk::Device,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction {
        let instance = *INSTANCE.lock();
        // SAFETY: the caller's arguments, passed on, and the instance that the device came from.
        unsafe {
            if has_trampoline(CStr::from_ptr(name).to_str().unwrap()) {
                (first_layer().0.device_proc_addr)(device, name)
            } else {
                top::instance_proc_addr(instance, name)
            }
        }
    }
}
