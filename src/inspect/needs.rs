//! Which passes a module needs, and why. The passes themselves decide; this file finds the words.

use std::collections::BTreeSet;

use rspirv::spirv::{Dim, ExecutionModel};

use crate::flat::Fault;
use crate::gather::offset::Lookup;
use crate::module::{Module, Section};
use crate::names::Names;
use crate::{Options, Pass, fetch, flat, gather, rewrite};

/// A mend that a module needs on a driver without the feature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    /// The pass.
    pub pass: Pass,
    /// What in the module calls for it.
    pub reason: String,
    /// Why the pass refuses the module, if it does.
    pub refusal: Option<String>,
}

pub(super) fn all(module: &Module, names: &Names, driver: gather::Driver) -> Vec<Need> {
    let need = |pass, options: Options, reason: &dyn Fn() -> String| {
        let refusal = match rewrite(module.words(), &options) {
            Ok(rewritten) if rewritten.applied.is_empty() => return None,
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        };
        Some(Need { pass, reason: reason(), refusal })
    };
    let none = Options::default;
    let fetch = |inout| {
        let fetch = Some(fetch::Options { inout, inputs: None });
        need(Pass::Fetch, Options { fetch, ..none() }, &|| reads(module, inout))
    };
    let needs = [
        need(Pass::SpecConstants, Options { spec_constants: true, ..none() }, &|| {
            "a constant composite holds a specialization constant".into()
        }),
        need(Pass::Lower1d, Options { lower_1d: true, ..none() }, &|| images_1d(module, names)),
        fetch(false).or_else(|| fetch(true)),
        need(Pass::Gather, Options { gather: Some(driver), ..none() }, &|| offsets(module, driver)),
        need(Pass::Flat, Options { flat: true, ..none() }, &|| interpolation(module, names)),
    ];
    needs.into_iter().flatten().collect()
}

/// `items` after `lead`, or `otherwise` if there are none. A long list is cut short.
fn list(lead: &str, items: impl IntoIterator<Item = String>, otherwise: &str) -> String {
    const SHOWN: usize = 8;
    let items: Vec<String> = items.into_iter().collect();
    match items.len() {
        0 => otherwise.into(),
        1..=SHOWN => format!("{lead}{}", items.join(", ")),
        count => format!("{lead}{} and {} more", items[..SHOWN].join(", "), count - SHOWN),
    }
}

fn images_1d(module: &Module, names: &Names) -> String {
    let images = module.variables().filter(|variable| {
        let image =
            module.pointee(variable.word(1)).and_then(|ty| module.image(module.innermost(ty)));
        image.is_some_and(|image| image.has_dim(Dim::Dim1D))
    });
    let images = images.map(|variable| names.label(variable.word(2)));
    list("it has 1D images: ", images, "it declares a 1D image type or capability")
}

fn reads(module: &Module, inout: bool) -> String {
    let fragment = Some(ExecutionModel::Fragment);
    let entries = module.entry_points().filter(|entry| entry.model() == fragment);
    let usages =
        entries.filter_map(|entry| fetch::usage(module.words(), &entry.name(), inout).ok());
    let read: BTreeSet<_> = usages.flat_map(|usage| usage.reads).map(|r| r.attachment).collect();
    let read = read.iter().map(ToString::to_string);
    if inout {
        let lead = "with the inout setting, it reads before it writes: ";
        list(lead, read, "with the inout setting, it reads an output before it writes it")
    } else {
        list("it reads the framebuffer: ", read, "it declares tile images")
    }
}

fn offsets(module: &Module, driver: gather::Driver) -> String {
    let lookups = module.section(Section::Functions).filter_map(Lookup::of);
    let lacks: BTreeSet<_> = lookups.filter_map(|lookup| driver.lacks(module, lookup)).collect();
    let otherwise = "it declares the ImageGatherExtended capability";
    list("it uses ", lacks.into_iter().map(String::from), otherwise)
}

fn interpolation(module: &Module, names: &Names) -> String {
    let faults = flat::faults(module).into_iter().map(|(id, fault)| {
        let name = names.label(id);
        match fault {
            Fault::LacksFlat => format!("the integer or double input {name} lacks Flat"),
            Fault::VertexInput => {
                format!("the vertex input {name} has an interpolation decoration")
            }
            Fault::FragmentOutput => {
                format!("the fragment output {name} has an interpolation decoration")
            }
        }
    });
    list("", faults, "")
}
