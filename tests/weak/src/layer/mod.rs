//! The layer itself. `loader` builds the chain; the other files hold hooks, by topic.

/// Declares hooks and the `HOOKS` table of a file.
///
/// A hook has one or two names. Its body sees the [`Scope`] of its first argument and the next
/// layer's command of the name that it was called by. An `Err` goes back to the caller.
macro_rules! hooks {
    (over $table:ident; $($name:ident $(| $alias:ident)? ($first:ident: $first_ty:ty $(, $arg:ident: $ty:ty)*)
        $(-> $ret:ty)? = |$scope:ident, $next:ident| $body:expr;)*) => {
        $(
            #[allow(non_snake_case, clippy::redundant_closure_call)]
            unsafe extern "system" fn $name<const SPELLING: usize>(
                $first: $first_ty $(, $arg: $ty)*
            ) -> hooks!(@returns $($ret)?) {
                let name = [stringify!($name) $(, stringify!($alias))?][SPELLING];
                // SAFETY: the caller follows the command's valid usage, which makes its pointers
                // good for their counts, and the next layer's command has this one's signature.
                let outcome $(: ash::prelude::VkResult<$ret>)? = (|| unsafe {
                    let $scope = $crate::layer::Scope::of($first);
                    let $next = std::mem::transmute::<
                        $crate::layer::Function,
                        unsafe extern "system" fn($first_ty $(, $ty)*) $(-> $ret)?,
                    >($scope.$table[name]);
                    $body
                })();
                hooks!(@finish outcome $($ret)?)
            }
        )*

        pub(super) const HOOKS: &[$crate::layer::Hook] = &[$(
            $crate::layer::Hook { name: stringify!($name), function: $name::<0> as *const () },
            $($crate::layer::Hook { name: stringify!($alias), function: $name::<1> as *const () },)?
        )*];
    };
    (@returns) => { () };
    (@returns $ret:ty) => { $ret };
    (@finish $outcome:ident) => { $outcome };
    (@finish $outcome:ident $ret:ty) => { $outcome.unwrap_or_else(|error| error) };
    ($($hooks:tt)*) => { hooks! { over next; $($hooks)* } };
}

mod capabilities;
mod chain;
mod commands;
mod descriptors;
mod dump;
mod dynamic;
mod families;
mod faults;
mod identity;
mod images;
mod interface;
mod layouts;
mod loader;
mod memory;
mod numbers;
mod objects;
mod passes;
mod pretended;
mod queries;
mod queues;
mod shaders;
pub(crate) mod spirv;
mod state;
mod versions;
mod vertices;
mod writes;

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Display,
    sync::Arc,
};

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};
use parking_lot::{Mutex, RwLock};

use crate::{
    Config, Event, Marker, Profile,
    event::{Note, Notify, Object},
    profile::Kind,
};

type Function = unsafe extern "system" fn();

struct Hook {
    name: &'static str,
    function: *const (),
}

/// What an instance and its devices share.
struct Weak {
    config: Config,
    profile: Profile,
    probe: Option<(Notify, usize)>,
}

/// An instance or a device.
struct Scope {
    weak: Arc<Weak>,
    /// Null for an instance.
    device: vk::Device,
    next_proc_addr: Function,
    /// The next layer's command for each hook, where it has one.
    next: HashMap<&'static str, Function>,
    /// The same for the hooks of [`numbers`], and the driver's handle for each number.
    beneath: HashMap<&'static str, Function>,
    numbers: Mutex<HashMap<vk::ObjectType, Vec<u64>>>,
    /// The same for the hooks of [`queues`] and [`families`], which are the last before the driver.
    merged: HashMap<&'static str, Function>,
    /// The same for the hooks of [`faults`], which lie beneath even those.
    sound: HashMap<&'static str, Function>,
    queues: queues::Queues,
    /// A device's, as the driver gave them.
    driver_properties: vk::PhysicalDeviceProperties,
    known: Mutex<HashMap<(vk::ObjectType, u64), Known>>,
    /// Whether buffer ranges reach the driver wider than they were given.
    widens: bool,
    vertices: Mutex<vertices::Vertices>,
}

/// What a later check must know of an object.
#[derive(Clone)]
enum Known {
    BufferSize(u64),
    /// An image or a view of it.
    Texels(vk::Format, Kind, vk::ImageUsageFlags),
    LinearSampler,
    SetLayout(descriptors::Counts),
    Template(Vec<vk::DescriptorUpdateTemplateEntry>),
    /// The colour formats of each subpass.
    RenderPass(Vec<Vec<vk::Format>>),
    TileImageModule,
    Workgroup(spirv::Workgroup),
    /// A pipeline with a divisor other than 1, or a command buffer that would draw with one.
    Divides,
}

/// By the loader's dispatch table, which a handle shares with its children.
static SCOPES: RwLock<BTreeMap<usize, Arc<Scope>>> = RwLock::new(BTreeMap::new());

/// # Safety
/// `handle` is a live dispatchable handle.
unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: the loader keeps a pointer to its table at the start of every dispatchable object.
    unsafe { *(handle.as_raw() as *const usize) }
}

impl Scope {
    /// # Safety
    /// `handle` is a live dispatchable handle.
    unsafe fn of(handle: impl Handle) -> Arc<Self> {
        // SAFETY: as the caller promises.
        SCOPES.read()[&unsafe { dispatch_key(handle) }].clone()
    }

    fn remember<H: Handle>(&self, handle: H, known: Known) {
        self.known.lock().insert((H::TYPE, handle.as_raw()), known);
    }

    fn recall<H: Handle>(&self, handle: H) -> Option<Known> {
        self.known.lock().get(&(H::TYPE, handle.as_raw())).cloned()
    }

    fn forget<H: Handle>(&self, handle: H) {
        self.known.lock().remove(&(H::TYPE, handle.as_raw()));
    }

    fn object<H: Handle>(&self, handle: H) -> Object {
        Object { device: self.device, kind: H::TYPE, handle: handle.as_raw() }
    }
}

impl std::ops::Deref for Scope {
    type Target = Weak;

    fn deref(&self) -> &Weak {
        &self.weak
    }
}

impl Weak {
    fn tell(&self, note: Note) -> bool {
        // SAFETY: the probe gave both, and lives until `Detach`.
        self.probe.is_some_and(|(notify, address)| unsafe { notify(address, &note) })
    }

    fn trace(&self, event: Event) {
        self.dump_event(&event);
        self.tell(Note::Event(event));
    }

    /// # Safety
    /// `first` is null or starts a chain.
    unsafe fn report_markers(&self, first: *const std::ffi::c_void) {
        // SAFETY: as the caller promises; the type says what each structure is.
        unsafe {
            for (_, link) in chain::links(first).filter(|link| link.0 == Marker::TYPE) {
                self.tell(Note::Marker((*link.cast::<Marker>()).payload));
            }
        }
    }

    fn complain(&self, note: fn(*const u8, usize) -> Note, text: &str) {
        match self.probe {
            Some(_) => _ = self.tell(note(text.as_ptr(), text.len())),
            None => eprintln!("weak driver: refused {text}"),
        }
    }

    /// Fails a call that is valid Vulkan, as a driver without 1D images does.
    fn refuse_if(&self, refused: bool, what: &str) -> VkResult<()> {
        if refused {
            self.complain(Note::Refusal, what);
            return Err(vk::Result::ERROR_INITIALIZATION_FAILED);
        }
        Ok(())
    }

    /// Fails a call that uses what was hidden.
    fn forbid_if(&self, used: bool, what: &str) -> VkResult<()> {
        if used {
            self.complain(Note::Violation, what);
            return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
        }
        Ok(())
    }

    /// Fails a call that has `used` something which takes one of `names`, as in [`Profile::has`].
    fn need(&self, names: &str, used: bool, what: impl Display) -> VkResult<()> {
        if !used || self.profile.has(names) {
            return Ok(());
        }
        self.forbid_if(true, &format!("{what}, without {names}"))
    }

    fn within(&self, limit: &str, count: u32, what: impl Display) -> VkResult<()> {
        match self.profile.limit(limit).filter(|&most| count > most) {
            Some(most) => self.forbid_if(true, &format!("{count} {what}, over {most} ({limit})")),
            None => Ok(()),
        }
    }

    fn aligned(&self, limit: &str, offset: u64) -> VkResult<()> {
        match self.profile.limit(limit).filter(|&to| !offset.is_multiple_of(to.into())) {
            Some(to) => {
                self.forbid_if(true, &format!("an offset of {offset}, where {limit} is {to}"))
            }
            None => Ok(()),
        }
    }

    fn need_bits(
        &self,
        format: vk::Format,
        kind: Kind,
        bits: vk::FormatFeatureFlags2,
    ) -> VkResult<()> {
        match bits & !self.profile.formats.allowed(format, kind) {
            lacking if lacking.is_empty() => Ok(()),
            lacking => self.forbid_if(true, &format!("{format:?}, without {lacking:?}")),
        }
    }

    /// Fails the call that the probe chose.
    fn find_memory(&self) -> VkResult<()> {
        match self.tell(Note::Creating) {
            true => Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY),
            false => Ok(()),
        }
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        self.tell(Note::Detach);
    }
}
