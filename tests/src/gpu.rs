//! A device, and the objects that go when it goes.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use parking_lot::Mutex;
use vkmend_weak::Probe;

use crate::real::gpu_driver;
use crate::{Driver, Instance, Loader, Setup, Validation, features, on_real_driver};

/// A device with one queue. It owns what its methods make, so their results are plain handles.
pub struct Gpu {
    pub device: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    /// The lower of the device's version and the one asked for.
    pub api_version: u32,
    /// Those that are enabled.
    pub features: vk::PhysicalDeviceFeatures,
    pub limits: vk::PhysicalDeviceLimits,
    pub instance: Arc<Instance>,
    /// Holds one full barrier, and goes before and after every submission.
    pub(crate) fence_off: vk::CommandBuffer,
    /// For [`Gpu::sharing`].
    pub shared: Arc<SharedDevice>,
    owned: RefCell<Vec<Owned>>,
}

/// A device that goes with the last [`Gpu`] on it.
pub struct SharedDevice {
    device: ash::Device,
    physical: vk::PhysicalDevice,
    api_version: u32,
    features: vk::PhysicalDeviceFeatures,
    limits: vk::PhysicalDeviceLimits,
    extensions: Vec<CString>,
    instance: Arc<Instance>,
    pub(crate) queue_in_use: Mutex<()>,
}

struct Owned {
    object: (vk::ObjectType, u64),
    destroy: Box<dyn FnOnce(&ash::Device)>,
}

/// Turns off all features but `names`, and unlinks each structure that is then empty.
///
/// # Safety
/// `structure` starts a chain of features that can be written.
unsafe fn keep_only(names: &[&str], mut structure: *mut vk::BaseOutStructure) {
    // SAFETY: each `structure` is one of the chain's, and each `on` lies in it.
    unsafe {
        let mut kept = structure;
        while !structure.is_null() {
            let mut is_empty = true;
            for (name, on) in vkmend_weak::features_in(structure) {
                *on &= u32::from(names.contains(&name));
                is_empty &= *on == 0;
            }
            if is_empty {
                (*kept).p_next = (*structure).p_next;
            } else {
                kept = structure;
            }
            structure = (*structure).p_next;
        }
    }
}

/// The shape of ash's `destroy_…` methods.
pub type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks>);

impl Gpu {
    #[track_caller]
    pub fn new(setup: &Setup) -> Self {
        Self::try_new(setup).expect("vkCreateDevice")
    }

    pub fn try_new(setup: &Setup) -> VkResult<Self> {
        let on = |setup| Self::on(Arc::new(Instance::new(setup)));
        match setup.on_older_driver().as_ref().map(on) {
            // vkmend hides some extensions there, such as graphics pipeline libraries.
            None | Some(Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT)) => on(setup),
            Some(made) => made,
        }
    }

    /// As an ordinary program has it: the loader, driver and layers are the environment's, and so
    /// only `setup`'s version, extensions and vkmend's part count.
    pub fn ordinary(setup: Setup) -> Self {
        let setup = Setup { weak: None, validation: Validation::Off, ..setup };
        // SAFETY: the system's Vulkan loader is safe to open.
        let entry = unsafe { ash::Entry::load() }.expect("a Vulkan loader");
        Self::on(Arc::new(Instance::through(entry, &setup))).expect("vkCreateDevice")
    }

    /// One more device on `instance`.
    pub fn on(instance: Arc<Instance>) -> VkResult<Self> {
        let setup = &instance.setup;
        // SAFETY: the instance is alive, and the physical device is its own.
        let (physical, properties) = unsafe {
            let physical = instance.enumerate_physical_devices()?[0];
            (physical, instance.get_physical_device_properties(physical))
        };
        let api_version = properties.api_version.min(setup.api_version);
        let mut extensions = offered(&instance, physical);
        extensions
            .retain(|name| setup.all_extensions || setup.optional_extensions.contains(&&**name));
        extensions.extend(setup.extensions.iter().map(|&name| name.into()));
        extensions.sort();
        extensions.dedup();

        let names: Vec<_> = extensions.iter().map(CString::as_c_str).collect();
        let mut chain = features::chain(api_version, &names);
        let mut features =
            vk::PhysicalDeviceFeatures2 { p_next: chain.as_mut_ptr().cast(), ..Default::default() };
        // SAFETY: each block is larger than the structure that it stands for.
        unsafe { instance.get_physical_device_features2(physical, &mut features) };
        // It would hide reads out of bounds, but `robustBufferAccess2` needs it.
        features.features.robust_buffer_access = names.contains(&vk::EXT_ROBUSTNESS2_NAME).into();
        (setup.features)(&mut features.features);
        chain.iter_mut().for_each(|block| block.turn_off(&setup.features_off));
        if let Some(names) = &setup.only_features {
            // SAFETY: `features` starts the chain that was made above.
            unsafe { keep_only(names, (&raw mut features).cast()) };
        }

        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let priorities = match setup.every_queue {
            // SAFETY: the physical device is the instance's.
            true => unsafe { instance.get_physical_device_queue_family_properties(physical) }
                .iter()
                .map(|family| vec![1.0; family.queue_count as usize])
                .collect(),
            false => vec![vec![1.0]],
        };
        let queues = Vec::from_iter((0..).zip(&priorities).map(|(family, priorities)| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(priorities)
        }));
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        info.p_next = (&raw const features).cast();
        Self::sharing(&Arc::new(SharedDevice {
            // SAFETY: everything pointed at outlives the call.
            device: unsafe { instance.create_device(physical, &info, None) }?,
            physical,
            api_version,
            features: features.features,
            limits: properties.limits,
            extensions,
            instance,
            queue_in_use: Mutex::default(),
        }))
    }

    /// Another user of a device, such as another thread, with a pool and objects of its own.
    pub fn sharing(shared: &Arc<SharedDevice>) -> VkResult<Self> {
        let mut gpu = Self {
            device: shared.device.clone(),
            physical: shared.physical,
            // SAFETY: the device was made with this one queue.
            queue: unsafe { shared.device.get_device_queue(0, 0) },
            pool: vk::CommandPool::null(),
            api_version: shared.api_version,
            features: shared.features,
            limits: shared.limits,
            instance: shared.instance.clone(),
            fence_off: vk::CommandBuffer::null(),
            shared: shared.clone(),
            owned: RefCell::default(),
        };
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: family 0 is the queue's.
        let pool = unsafe { gpu.device.create_command_pool(&pool, None) }?;
        gpu.pool = gpu.own(pool, ash::Device::destroy_command_pool);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        gpu.fence_off = gpu.record_into(buffer, &begin, |cmd| cmd.barrier())?;
        Ok(gpu)
    }

    pub fn enabled(&self, extension: &CStr) -> bool {
        self.shared.extensions.iter().any(|name| **name == *extension)
    }

    pub fn offers(&self, extension: &CStr) -> bool {
        offered(&self.instance, self.physical).contains(&extension.into())
    }

    /// A device command that ash has no method for.
    ///
    /// # Safety
    /// `F` must be its signature.
    #[track_caller]
    pub unsafe fn command<F>(&self, name: &CStr) -> F {
        // SAFETY: the device is the instance's, and `F` is a function pointer.
        unsafe {
            let found = self.instance.get_device_proc_addr(self.device.handle(), name.as_ptr());
            std::mem::transmute_copy(&found.expect("the command"))
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.instance.setup
    }

    /// What reached the driver.
    pub fn probe(&self) -> &Probe {
        &self.instance.probe
    }

    /// vkmend's log so far.
    pub fn log(&self) -> String {
        self.instance.log()
    }

    /// Fails on any validation message so far.
    #[track_caller]
    pub fn check(&self) {
        self.instance.check();
    }

    /// Has `handle` destroyed with the device, or with the [`Gpu::case`] that made it.
    pub fn own<H: Handle + Copy + 'static>(&self, handle: H, destroy: Destroy<H>) -> H {
        // SAFETY: it runs once, on an idle device, and after what was made later has gone.
        self.own_with(handle, move |device| unsafe { destroy(device, handle, None) })
    }

    /// [`Gpu::own`], for an extension's objects.
    pub fn own_with<H: Handle + Copy>(
        &self,
        handle: H,
        destroy: impl FnOnce(&ash::Device) + 'static,
    ) -> H {
        let object = (H::TYPE, handle.as_raw());
        self.owned.borrow_mut().push(Owned { object, destroy: Box::new(destroy) });
        handle
    }

    /// Destroys an owned object now.
    pub fn destroy<H: Handle>(&self, handle: H) {
        let (object, mut owned) = ((H::TYPE, handle.as_raw()), self.owned.borrow_mut());
        let index = owned.iter().rposition(|it| it.object == object).expect("an owned object");
        (owned.remove(index).destroy)(&self.device);
    }

    /// Runs one of several cases that share the device: names it if it fails, and destroys what
    /// it made.
    pub fn case<R>(&self, name: impl std::fmt::Debug, body: impl FnOnce() -> R) -> R {
        let before: Vec<_> = self.owned.borrow().iter().map(|it| it.object).collect();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let result = body();
            self.destroy_all_but(&before);
            self.check();
            result
        }));
        outcome.unwrap_or_else(|failure| {
            eprintln!("in case {name:?}");
            panic::resume_unwind(failure)
        })
    }

    fn destroy_all_but(&self, kept: &[(vk::ObjectType, u64)]) {
        let mut owned = self.owned.borrow_mut();
        while let Some(last) = owned.pop_if(|last| !kept.contains(&last.object)) {
            (last.destroy)(&self.device);
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let queue_in_use = self.shared.queue_in_use.lock();
        // SAFETY: this thread has the queue. A failure has already failed the submission.
        let _ = unsafe { self.device.device_wait_idle() };
        drop(queue_in_use);
        self.destroy_all_but(&[]);
    }
}

impl Drop for SharedDevice {
    fn drop(&mut self) {
        // SAFETY: the device is idle and not used again.
        unsafe { self.device.destroy_device(None) };
    }
}

fn offered(instance: &Instance, physical: vk::PhysicalDevice) -> Vec<CString> {
    // SAFETY: the physical device is the instance's.
    let offered = unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap();
    offered.iter().map(|it| it.extension_name_as_c_str().unwrap().into()).collect()
}

/// Runs `test` on a device of each setup, and reports all that fail. A real driver need not have
/// the extensions of every setup, but must have those of one.
#[track_caller]
pub fn each(setups: impl IntoIterator<Item = Setup>, test: impl Fn(&Gpu)) {
    let mut setups: Vec<_> = setups.into_iter().collect();
    let on_gpu = gpu_driver().is_some();
    // A GPU takes the place of every driver, so some setups come to the same.
    let but_for_driver = |it: &Setup| {
        format!("{:?}", Setup { driver: Driver::Lavapipe, ..it.clone().loader(Loader::New) })
    };
    let mut seen = HashSet::new();
    setups.retain(|it| !on_gpu || seen.insert(but_for_driver(it)));
    let tested = Cell::new(false);
    let run = |setup: &Setup| match Gpu::try_new(setup) {
        Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT) if on_real_driver() || on_gpu => {
            eprintln!("the driver lacks an extension for {setup}");
        }
        gpu => {
            tested.set(true);
            test(&gpu.expect("vkCreateDevice"));
        }
    };
    let fails = |setup: &&Setup| panic::catch_unwind(AssertUnwindSafe(|| run(setup))).is_err();
    let failed: Vec<_> = setups.iter().filter(fails).map(Setup::to_string).collect();
    assert!(failed.is_empty(), "failed on {} of {}: {failed:#?}", failed.len(), setups.len());
    assert!(tested.get(), "no setup to test on");
}
