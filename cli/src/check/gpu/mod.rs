//! A device through the layer, as an application would make it, with what scenes draw on it.
//!
//! A scene has its process to itself, so nothing is ever destroyed: every handle, and every mapped
//! pointer, stays valid until the process ends.

mod draw;
mod pass;
mod pipeline;
mod resources;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::path::Path;

use ash::vk;
use vkmend_policy::{Driver, Extension, Feature, registry};
use vkmend_runtime::loader::probe::Queries;

pub use self::draw::{Picture, Rgba, SIDE, Vertex, rectangle};
pub use self::pass::Pass;
pub use self::pipeline::{Colors, Depth, Descriptor, Draw, Shader};
pub use self::resources::Buffer;
use crate::requirement::Requirement;

pub enum Problem {
    /// The result differs from the CPU's.
    Wrong(String),
    Failed(String),
    /// The device is not shown something that the scene needs.
    Lacks(String),
}

pub type Result<T = ()> = std::result::Result<T, Problem>;

impl From<vk::Result> for Problem {
    fn from(error: vk::Result) -> Self {
        Self::Failed(format!("a call returns {error:?}"))
    }
}

pub struct Gpu {
    pub instance: ash::Instance,
    pub device: ash::Device,
    pub queue: vk::Queue,
    /// What the layer shows of the physical device.
    pub shown: Driver,
    enabled: Enabled,
    memory: vk::PhysicalDeviceMemoryProperties,
    pool: vk::CommandPool,
}

#[derive(Default)]
struct Enabled {
    features: BTreeSet<Feature>,
    extensions: BTreeSet<Extension>,
}

impl Gpu {
    /// Puts the layer at `library` over the system's loader with `vkmendWrap`, which needs neither a
    /// manifest nor a debuggable app. Only `needs` are enabled.
    pub fn new(library: &Path, index: usize, needs: &[Requirement]) -> Result<Self> {
        let entry = wrapped_entry(library).map_err(|error| Problem::Failed(error.to_string()))?;
        let application = vk::ApplicationInfo::default().application_name(c"vkmend check");
        let application = application.api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` points only to `application`, and the physical device is the new instance's.
        let (instance, physical, shown, families, memory) = unsafe {
            let instance = entry.create_instance(&info, None)?;
            let physical = instance.enumerate_physical_devices()?.get(index).copied();
            let physical = physical.ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?;
            let lookup =
                |name: &CStr| entry.get_instance_proc_addr(instance.handle(), name.as_ptr());
            let shown = Queries::load(&lookup, &info).probe(physical)?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let memory = instance.get_physical_device_memory_properties(physical);
            (instance, physical, shown, families, memory)
        };
        if let Some(need) = needs.iter().find(|it| !it.is_met(&shown)) {
            return Err(Problem::Lacks(need.to_string()));
        }
        let work = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families.iter().position(|it| it.queue_flags.contains(work));
        let family = family.ok_or(Problem::Lacks("a queue that can draw".into()))? as u32;
        let mut enabled = Enabled::default();
        needs.iter().for_each(|need| enabled.add(need, &shown));
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: `physical` has `family` and all that is enabled, and the device gets a queue of it.
        unsafe {
            let device = enabled.create_device(&instance, physical, family)?;
            let (queue, pool) =
                (device.get_device_queue(family, 0), device.create_command_pool(&pool, None)?);
            Ok(Self { instance, device, queue, shown, enabled, memory, pool })
        }
    }

    pub fn has_enabled(&self, feature: Feature) -> bool {
        self.enabled.features.contains(&feature)
    }

    /// A command buffer with what `work` records, whose writes the host can then read.
    fn record(&self, work: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: the command buffer is new, and is begun before `work` gets it.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?[0];
            self.device.begin_command_buffer(commands, &Default::default())?;
            self.barrier(commands, &[]);
            work(commands);
            self.barrier(commands, &[]);
            self.device.end_command_buffer(commands)?;
            Ok(commands)
        }
    }

    /// Orders all earlier work before all later work and the host's reads.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, outside a render pass.
    unsafe fn barrier(&self, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier]) {
        use vk::AccessFlags as Access;
        let (all, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ)];
        // SAFETY: `commands` is as the caller promises.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all | host,
                Default::default(),
                &memory,
                &[],
                images,
            )
        };
    }

    fn submit_and_wait(&self, commands: vk::CommandBuffer) -> Result {
        let commands = [commands];
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: `commands` comes from `record`, and only this thread uses the queue.
        unsafe {
            self.device.queue_submit(self.queue, &[submit], vk::Fence::null())?;
            Ok(self.device.queue_wait_idle(self.queue)?)
        }
    }
}

fn wrapped_entry(library: &Path) -> std::result::Result<ash::Entry, Box<dyn std::error::Error>> {
    type ProcAddr = vk::PFN_vkGetInstanceProcAddr;
    // SAFETY: the libraries are the system's loader and vkmend's layer, in whose `vkmend.h` the
    // function has this signature. Neither is ever unloaded.
    unsafe {
        let loader = Box::leak(Box::new(ash::Entry::load()?));
        let layer = Box::leak(Box::new(libloading::Library::new(library)?));
        let wrap =
            layer.get::<unsafe extern "C" fn(ProcAddr) -> Option<ProcAddr>>(b"vkmendWrap")?;
        let get_instance_proc_addr =
            wrap(loader.static_fn().get_instance_proc_addr).ok_or("vkmendWrap fails")?;
        Ok(ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }))
    }
}

/// The structures that hold one extension's features each. Those of whole versions repeat them.
fn feature_blocks(feature: Feature) -> impl Iterator<Item = &'static registry::Block<Feature>> {
    registry::FEATURES
        .iter()
        .filter(move |it| !it.extensions.is_empty() && it.members.contains(&feature))
}

impl Enabled {
    /// `shown` must meet `need`. A feature brings its extension, so that its commands have that name.
    fn add(&mut self, need: &Requirement, shown: &Driver) {
        match need {
            &Requirement::Feature(feature) => {
                self.features.insert(feature);
                let mut extensions = feature_blocks(feature).flat_map(|it| it.extensions);
                extensions
                    .find(|it| shown.has(it))
                    .into_iter()
                    .for_each(|&it| self.add(&it.into(), shown));
            }
            &Requirement::Extension(extension) => {
                self.extensions.insert(extension);
                let others = extension.facts().needs.iter().flat_map(|alternative| alternative.1);
                others.filter(|it| shown.has(it)).for_each(|&it| self.add(&it.into(), shown));
            }
            Requirement::Any(all) => all
                .iter()
                .find(|it| it.is_met(shown))
                .into_iter()
                .for_each(|it| self.add(it, shown)),
            Requirement::All(all) => all.iter().for_each(|it| self.add(it, shown)),
            _ => {}
        }
    }

    /// # Safety
    ///
    /// `physical` must be the instance's, and have `family` and all of these.
    unsafe fn create_device(
        &self,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        family: u32,
    ) -> Result<ash::Device> {
        /// Any structure of features: its members are all booleans, and none has more than these.
        #[repr(C)]
        struct Features(vk::StructureType, *const Features, [vk::Bool32; 64]);

        let mut blocks = Vec::from_iter(
            self.features
                .iter()
                .filter_map(|&it| feature_blocks(it).next())
                .map(|it| (it.tag, it.members)),
        );
        blocks.push((vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, registry::CORE_FEATURES));
        blocks.sort();
        blocks.dedup();
        let chain = blocks.into_iter().fold(std::ptr::null(), |next, (tag, members)| {
            let is_on = |index| members.get(index).is_some_and(|it| self.features.contains(it));
            Box::into_raw(Box::new(Features(tag, next, std::array::from_fn(|it| is_on(it).into()))))
        });
        let names = Vec::from_iter(
            self.extensions.iter().map(|it| CString::new(it.name()).unwrap_or_default()),
        );
        let names = Vec::from_iter(names.iter().map(|it| it.as_ptr()));
        let queue = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo { p_next: chain.cast(), ..Default::default() };
        let info = info.queue_create_infos(&queue).enabled_extension_names(&names);
        // SAFETY: each structure of `chain` is at least as long as its tag says, and is never freed.
        Ok(unsafe { instance.create_device(physical, &info, None) }?)
    }
}
