//! Explains a module: its entry points, the features and mends it needs, and what is wrong in it.
//!
//! Every string in a report comes from the shader as it is. Escape them before they reach a terminal.

mod checks;
mod features;
mod locations;
mod needs;
mod source;

use rspirv::spirv::{ExecutionModel, StorageClass};

pub use self::checks::{Check, Finding};
pub use self::features::Feature;
use self::locations::Lister;
pub use self::locations::{Interpolation, Location, Sampling};
pub use self::needs::Need;
pub use self::source::Source;
use crate::error::Result;
use crate::gather;
use crate::module::Module;
use crate::names::Names;
use crate::pairs::trace::Trace;
use crate::pairs::{Pair, Resources};

/// The driver against which offsets are checked. The default has Vulkan's minimums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// What its gathers can do.
    pub gather: gather::Driver,
    /// Its `minTexelOffset`, for every lookup but a gather.
    pub min_texel_offset: i32,
    /// Its `maxTexelOffset`.
    pub max_texel_offset: i32,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { gather: gather::Driver::default(), min_texel_offset: -8, max_texel_offset: 7 }
    }
}

/// What [`inspect`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The SPIR-V version, as (major, minor).
    pub version: (u8, u8),
    /// In the module's order.
    pub entry_points: Vec<EntryPoint>,
    /// What a device must have for it, in the order of their names.
    pub features: Vec<Feature>,
    /// The passes that would change the module or refuse it.
    pub needs: Vec<Need>,
    /// The checks that failed.
    pub findings: Vec<Finding>,
}

/// An entry point, and what it uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Its stage, such as `"fragment"`.
    pub stage: &'static str,
    /// Each pair once, by set and binding. Empty if there is a [`Check::UntracedTexture`].
    pub pairs: Vec<Pair>,
    /// Its inputs by location. Built-ins have none, and are left out.
    pub inputs: Vec<Location>,
    /// Its outputs by location.
    pub outputs: Vec<Location>,
}

/// Describes the module in `words`, as a driver with these `limits` would see it.
pub fn inspect(words: &[u32], limits: &Limits) -> Result<Report> {
    let module = &Module::parse(words)?;
    let names = Names::new(module);
    let resources = Resources::new(module, &names);
    let mut findings = checks::run(module, limits);
    let trace = match Trace::new(module) {
        Ok(trace) => Some(trace),
        Err(error) => {
            findings.push(Finding::untraced(error)?);
            None
        }
    };
    source::quote(module, findings.iter_mut().filter_map(|finding| finding.source.as_mut()));

    let mut lister = Lister::new(module, &names);
    let mut entry_points = Vec::new();
    for entry in module.entry_points() {
        let pairs = trace.as_ref().map(|trace| resources.pairs(trace, entry)).transpose()?;
        let inputs = lister.list(entry, StorageClass::Input)?;
        let outputs = lister.list(entry, StorageClass::Output)?;
        entry_points.push(EntryPoint {
            name: entry.name(),
            stage: stage_name(entry.model()),
            pairs: pairs.unwrap_or_default(),
            inputs,
            outputs,
        });
    }
    let needs = needs::all(module, &names, limits.gather);
    let features = features::all(module, &entry_points);
    Ok(Report { version: module.version(), entry_points, features, needs, findings })
}

fn stage_name(model: Option<ExecutionModel>) -> &'static str {
    use ExecutionModel::*;
    match model {
        Some(Vertex) => "vertex",
        Some(TessellationControl) => "tessellation control",
        Some(TessellationEvaluation) => "tessellation evaluation",
        Some(Geometry) => "geometry",
        Some(Fragment) => "fragment",
        Some(GLCompute) => "compute",
        Some(Kernel) => "kernel",
        Some(TaskNV | TaskEXT) => "task",
        Some(MeshNV | MeshEXT) => "mesh",
        Some(RayGenerationKHR) => "ray generation",
        Some(IntersectionKHR) => "intersection",
        Some(AnyHitKHR) => "any hit",
        Some(ClosestHitKHR) => "closest hit",
        Some(MissKHR) => "miss",
        Some(CallableKHR) => "callable",
        None => "unknown",
    }
}
