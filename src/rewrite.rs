//! The passes by name, their options, and the order in which they run.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::error::Result;
use crate::module::{Module, check_header};
use crate::{combine_samplers, cut, fetch, flat, gather, lower_1d};

/// A rewrite of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pass {
    /// 1D images become 2D images one texel high.
    Lower1d,
    /// Framebuffer fetch becomes input attachment reads.
    Fetch,
    /// Gather offsets that the driver lacks become gathers that it has.
    Gather,
    /// `Flat` goes where Vulkan requires it, and interpolation leaves where Vulkan forbids it.
    Flat,
    /// Separate textures and samplers become one combined sampler for each pair.
    CombineSamplers,
    /// Built-ins keep their values when a draw is cut into single primitives.
    Cut,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Pass; 6] =
        [Pass::Lower1d, Pass::Fetch, Pass::Gather, Pass::Flat, Pass::CombineSamplers, Pass::Cut];

    /// The name that the command and the log use.
    pub fn name(self) -> &'static str {
        match self {
            Pass::Lower1d => "lower-1d",
            Pass::Fetch => "fetch",
            Pass::Gather => "gather",
            Pass::Flat => "flat",
            Pass::CombineSamplers => "combine-samplers",
            Pass::Cut => "cut",
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no [`Pass`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no pass {0:?}; the passes are {names}", names = Pass::ALL.map(Pass::name).join(", "))]
pub struct UnknownPass(String);

impl FromStr for Pass {
    type Err = UnknownPass;

    fn from_str(name: &str) -> Result<Self, UnknownPass> {
        Pass::ALL
            .into_iter()
            .find(|pass| pass.name() == name)
            .ok_or_else(|| UnknownPass(name.into()))
    }
}

/// Which passes [`rewrite`] runs. By default, none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Runs [`Pass::Lower1d`].
    pub lower_1d: bool,
    /// Runs [`Pass::Flat`].
    pub flat: bool,
    /// Runs [`Pass::Gather`] for this driver.
    pub gather: Option<gather::Driver>,
    /// Runs [`Pass::Fetch`].
    pub fetch: Option<fetch::Options>,
    /// Runs [`Pass::Cut`].
    pub cut: Option<cut::Options>,
    /// Runs [`Pass::CombineSamplers`].
    pub combine_samplers: bool,
}

/// A module after [`rewrite`], and what it now needs from its user.
#[derive(Clone, Debug)]
pub struct Rewritten<'a> {
    /// The module, borrowed if nothing changed.
    pub words: Cow<'a, [u32]>,
    /// The passes that changed it, in the order they ran.
    pub applied: Vec<Pass>,
    /// The input attachments that [`Pass::Fetch`] declared.
    pub inputs: Vec<fetch::Input>,
    /// What to bind to each variable that [`Pass::CombineSamplers`] declared.
    pub combined: Vec<combine_samplers::Combined>,
}

impl Rewritten<'_> {
    /// Runs a pass that the module shows a sign of needing, so that any failure is that pass's.
    fn run(
        &mut self,
        pass: Pass,
        run: impl FnOnce(&Module) -> Result<Option<Vec<u32>>>,
    ) -> Result<()> {
        let words = Module::parse(&self.words).and_then(|module| run(&module));
        if let Some(words) = words.map_err(|error| error.in_pass(pass))? {
            self.words = Cow::Owned(words);
            self.applied.push(pass);
        }
        Ok(())
    }
}

/// Runs the passes that `options` turns on and the module needs.
///
/// Each pass first takes a quick look that allocates nothing. A module that needs none comes back
/// borrowed and largely unread, so success does not mean that it is well formed:
/// [`Module::parse`] tells that.
pub fn rewrite<'a>(words: &'a [u32], options: &Options) -> Result<Rewritten<'a>> {
    run_passes(words, options, |out| {
        if options.combine_samplers && combine_samplers::needed(&out.words) {
            let mut map = Vec::new();
            out.run(Pass::CombineSamplers, |module| combine_samplers::run(module, &mut map))?;
            out.combined = map;
        }
        Ok(())
    })
}

/// [`rewrite`], except that it never runs [`Pass::CombineSamplers`]. No Vulkan driver needs that
/// pass, and a program that calls only this does not carry its code.
pub fn rewrite_for_vulkan<'a>(words: &'a [u32], options: &Options) -> Result<Rewritten<'a>> {
    run_passes(words, options, |_| Ok(()))
}

fn run_passes<'a>(
    words: &'a [u32],
    options: &Options,
    combine: impl FnOnce(&mut Rewritten) -> Result<()>,
) -> Result<Rewritten<'a>> {
    check_header(words)?;
    let mut out = Rewritten {
        words: Cow::Borrowed(words),
        applied: Vec::new(),
        inputs: Vec::new(),
        combined: Vec::new(),
    };
    if options.lower_1d && lower_1d::needed(&out.words) {
        out.run(Pass::Lower1d, lower_1d::run)?;
    }
    if let Some(fetch) =
        options.fetch.as_ref().filter(|o| fetch::may_be_needed(&out.words, o.inout))
    {
        let mut inputs = Vec::new();
        out.run(Pass::Fetch, |module| fetch::run(module, fetch, &mut inputs))
            .map_err(|error| fetch::blame(error, &out.words, fetch.inout))?;
        out.inputs = inputs;
    }
    if let Some(driver) = options.gather.filter(|&driver| gather::needed(&out.words, driver)) {
        out.run(Pass::Gather, |module| gather::run(module, driver))?;
    }
    if options.flat && flat::needed(&out.words) {
        out.run(Pass::Flat, flat::run)?;
    }
    combine(&mut out)?;
    if let Some(cut) = &options.cut {
        out.run(Pass::Cut, |module| cut::run(module, cut))?;
    }
    Ok(out)
}
