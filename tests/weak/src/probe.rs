//! A test's end of the layer.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::{CStr, CString},
    slice,
    sync::Arc,
};

use ash::vk;
use parking_lot::Mutex;

use crate::{
    Command, Config, Event, NAME,
    event::{Note, Notify, Object},
    layer::spirv,
};

/// Configures the layer for one instance, and collects what reaches it there.
pub struct Probe {
    shared: Arc<Shared>,
    /// The values of the settings: the addresses of the config's text, `notify` and `shared`.
    link: Box<[u64; 3]>,
    _config: CString,
}

struct Shared {
    traced: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    trace: Vec<Event>,
    modules: Vec<Vec<u32>>,
    markers: Vec<[u64; 8]>,
    refusals: Vec<String>,
    violations: Vec<String>,
    /// Each live object, and the pool that it came from.
    live: HashMap<Object, Option<Object>>,
    calls_before_failure: Option<usize>,
    failed: bool,
    is_lost: bool,
}

impl Probe {
    pub(crate) const SETTING: &CStr = c"probe";

    pub fn new(config: &Config) -> Self {
        Self::with(config, true)
    }

    /// A probe that keeps no trace and no modules, so that its memory stays flat.
    pub fn untraced(config: &Config) -> Self {
        Self::with(config, false)
    }

    fn with(config: &Config, traced: bool) -> Self {
        let config = CString::new(config.to_string()).expect("no NUL in an extension's name");
        let shared = Arc::new(Shared { traced, seen: Mutex::default() });
        let link =
            [config.as_ptr() as u64, notify as Notify as usize as u64, Arc::as_ptr(&shared) as u64];
        Self { shared, link: Box::new(link), _config: config }
    }

    /// Goes in a `VkLayerSettingsCreateInfoEXT` of `vkCreateInstance`.
    pub fn settings(&self) -> Vec<vk::LayerSettingEXT<'_>> {
        let setting = vk::LayerSettingEXT {
            ty: vk::LayerSettingTypeEXT::UINT64,
            value_count: self.link.len() as u32,
            p_values: self.link.as_ptr().cast(),
            ..Default::default()
        };
        vec![setting.layer_name(NAME).setting_name(Self::SETTING)]
    }

    /// Uses of what was hidden or lowered. Each is invalid Vulkan on the weak driver.
    pub fn violations(&self) -> Vec<String> {
        self.shared.seen.lock().violations.clone()
    }

    /// The same, after which they no longer fail the test.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.seen.lock().violations)
    }

    /// The 1D images, views and shaders that were refused.
    pub fn refusals(&self) -> Vec<String> {
        self.shared.seen.lock().refusals.clone()
    }

    /// Everything, in the order of the calls.
    pub fn trace(&self) -> Vec<Event> {
        self.shared.seen.lock().trace.clone()
    }

    /// The submitted commands in the order that they run, a secondary buffer's in place of its
    /// [`Command::Execute`].
    pub fn submitted(&self) -> Vec<Command> {
        let mut buffers: HashMap<vk::CommandBuffer, Vec<Command>> = HashMap::new();
        let mut submitted = Vec::new();
        for event in self.trace() {
            match event {
                Event::Begin { buffer } => buffers.entry(buffer).or_default().clear(),
                Event::Recorded { buffer, command: Command::Execute { buffer: secondary } } => {
                    let commands = buffers.get(&secondary).cloned().unwrap_or_default();
                    buffers.entry(buffer).or_default().extend(commands);
                }
                Event::Recorded { buffer, command } => {
                    buffers.entry(buffer).or_default().push(command)
                }
                Event::Submit { buffer } => {
                    submitted.extend(buffers.get(&buffer).into_iter().flatten())
                }
                _ => {}
            }
        }
        submitted
    }

    /// Every module that arrived, by any way in, refused or not.
    pub fn modules(&self) -> Vec<Vec<u32>> {
        self.shared.seen.lock().modules.clone()
    }

    /// The SPIR-V capabilities that those modules declare.
    pub fn capabilities(&self) -> BTreeSet<u32> {
        self.modules().iter().flat_map(|words| spirv::capabilities(words)).collect()
    }

    /// The payload of each [`crate::Marker`] that came with a device, image, view, module or stage.
    pub fn markers(&self) -> Vec<[u64; 8]> {
        self.shared.seen.lock().markers.clone()
    }

    /// Forgets the trace and the modules.
    pub fn clear(&self) {
        let mut seen = self.shared.seen.lock();
        seen.trace.clear();
        seen.modules.clear();
    }

    /// How many objects of each kind are alive. Kinds with none are left out.
    pub fn live(&self) -> BTreeMap<vk::ObjectType, usize> {
        let mut counts = BTreeMap::new();
        for object in self.shared.seen.lock().live.keys() {
            *counts.entry(object.kind).or_default() += 1;
        }
        counts
    }

    /// Lets `n` calls through that create, allocate, bind, map or begin, and fails the next with
    /// `VK_ERROR_OUT_OF_HOST_MEMORY`. Each pipeline or shader of a batch counts as a call, and the
    /// rest of its batch is made.
    pub fn fail_call(&self, n: usize) {
        let mut seen = self.shared.seen.lock();
        seen.calls_before_failure = Some(n);
        seen.failed = false;
    }

    /// Whether the call chosen by [`Self::fail_call`] has come.
    pub fn failed(&self) -> bool {
        self.shared.seen.lock().failed
    }

    /// From now on, `vkQueueSubmit` returns `VK_ERROR_DEVICE_LOST`.
    pub fn lose_device(&self) {
        self.shared.seen.lock().is_lost = true;
    }

    pub fn stop_failing(&self) {
        self.shared.seen.lock().calls_before_failure = None;
    }
}

impl Seen {
    fn must_fail(&mut self) -> bool {
        let fail = self.calls_before_failure == Some(0);
        self.calls_before_failure = self.calls_before_failure.and_then(|n| n.checked_sub(1));
        self.failed |= fail;
        fail
    }
}

unsafe extern "C" fn notify(address: usize, note: &Note) -> bool {
    let pointer = address as *const Shared;
    // SAFETY: the probe is borrowed while the instance is created, and the instance holds a count
    // of its own from `Attach` to `Detach`. A note's pointers last for the call.
    unsafe {
        let text =
            |bytes, len| String::from_utf8_lossy(slice::from_raw_parts(bytes, len)).into_owned();
        let traced = (*pointer).traced;
        let seen = || (*pointer).seen.lock();
        match *note {
            Note::Attach => Arc::increment_strong_count(pointer),
            Note::Detach => Arc::decrement_strong_count(pointer),
            Note::Event(_) | Note::Module(..) if !traced => {}
            Note::Event(event) => seen().trace.push(event),
            Note::Module(words, len) => {
                seen().modules.push(slice::from_raw_parts(words, len).to_vec())
            }
            Note::Refusal(bytes, len) => seen().refusals.push(text(bytes, len)),
            Note::Violation(bytes, len) => seen().violations.push(text(bytes, len)),
            Note::Marker(payload) => seen().markers.push(payload),
            Note::Made(object) => _ = seen().live.insert(object, None),
            Note::Allocated(object, pool) => _ = seen().live.insert(object, Some(pool)),
            Note::Gone(object) => _ = seen().live.remove(&object),
            Note::Emptied(pool) => seen().live.retain(|_, from| *from != Some(pool)),
            Note::Creating => return seen().must_fail(),
            Note::Submitting => return seen().is_lost,
        }
    }
    false
}
