//! Runs the passes, and makes their names and options from the list in `passes`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::error::Result;
use crate::module::{Module, check_header};
use crate::{Options, Pass, combine_samplers, expand_groups, fetch};

/// Declares [`Pass`] and [`Options`].
macro_rules! passes {
    (@default) => { false };
    (@default default) => { true };
    (@run $step:ident, $own:ident, $module:ident) => {
        $step.run(|module| $crate::$module::run(module, $own))
    };
    (@run $step:ident, $own:ident, $module:ident, $run:expr) => { $step.with($own, $run) };
    ($(
        $(#[$doc:meta])*
        $pass:ident($name:literal $(, $default:ident)?) $field:ident: $ty:ty $(=> $run:expr)?;
    )*) => {
        use $crate::arguments::{Flag, Given, Setting};

        /// A rewrite of a module.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Pass {
            $($(#[$doc])* $pass,)*
        }

        impl Pass {
            /// Every pass, in the order they run.
            pub const ALL: [Pass; [$($name),*].len()] = [$(Pass::$pass),*];

            /// The name that the command and the log use.
            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$pass => $name,)*
                }
            }

            /// Whether the command runs it unasked.
            pub fn is_default(self) -> bool {
                match self {
                    $(Pass::$pass => passes!(@default $($default)?),)*
                }
            }

            /// The flags of the command that stand for its options.
            pub fn flags(self) -> Vec<Flag> {
                match self {
                    $(Pass::$pass => <$ty>::flags($name),)*
                }
            }
        }

        /// Which passes [`rewrite`](crate::rewrite()) runs. By default, none.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Options {
            $(#[doc = concat!("Runs [`Pass::", stringify!($pass), "`].")] pub $field: $ty,)*
        }

        impl Options {
            /// Whether that pass is turned on.
            pub fn has(&self, pass: Pass) -> bool {
                match pass {
                    $(Pass::$pass => self.$field.get().is_some(),)*
                }
            }

            pub(crate) fn write_flags(&self, arguments: &mut Vec<String>) {
                $(self.$field.write($name, arguments);)*
            }

            pub(crate) fn turn_on(&mut self, pass: Pass, given: Given) -> Result<(), String> {
                match pass {
                    $(Pass::$pass => self.$field = Setting::read($name, given)?,)*
                }
                Ok(())
            }

            pub(crate) fn run(&self, step: &mut $crate::rewrite::Step) -> $crate::Result<()> {
                $(if let Some(own) = self.$field.get() {
                    step.pass = Pass::$pass;
                    passes!(@run step, own, $field $(, $run)?)?;
                })*
                Ok(())
            }
        }
    };
}
pub(crate) use passes;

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

/// The module so far, and the pass whose turn it is.
pub(crate) struct Step<'a> {
    pub out: Rewritten<'a>,
    pub pass: Pass,
}

impl Step<'_> {
    /// Runs a pass that the module shows a sign of needing, so that any failure is that pass's.
    pub fn run(&mut self, run: impl FnOnce(&Module) -> Result<Option<Vec<u32>>>) -> Result<()> {
        self.run_specialized(&[], run)
    }

    /// As [`run`](Self::run), on the module with these values for these `SpecId`s.
    pub fn run_specialized(
        &mut self,
        constants: &[[u32; 2]],
        run: impl FnOnce(&Module) -> Result<Option<Vec<u32>>>,
    ) -> Result<()> {
        let words = Module::parse(&self.out.words).and_then(|module| {
            let expanded = expand_groups(&module)?;
            let mut module = expanded.as_deref().map_or(Ok(module), Module::parse)?;
            module.specialize_with(constants);
            run(&module)
        });
        if let Some(words) = words.map_err(|error| error.in_pass(self.pass))? {
            self.out.words = Cow::Owned(words);
            self.out.applied.push(self.pass);
        }
        Ok(())
    }

    /// Runs a pass if a quick look at the words finds it `needed`.
    pub fn run_if(
        &mut self,
        needed: impl FnOnce(&[u32]) -> bool,
        run: impl FnOnce(&Module) -> Result<Option<Vec<u32>>>,
    ) -> Result<()> {
        if needed(&self.out.words) { self.run(run) } else { Ok(()) }
    }

    /// Gives the closures in the list their types.
    pub fn with<T>(
        &mut self,
        options: &T,
        run: impl FnOnce(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        run(self, options)
    }
}

/// Runs the passes that `options` turns on and the module needs.
///
/// A pass that needs only the module first takes a quick look that allocates nothing. A module that
/// needs none comes back borrowed and largely unread, so success does not mean that it is well
/// formed: [`Module::parse`] tells that.
pub fn rewrite<'a>(words: &'a [u32], options: &Options) -> Result<Rewritten<'a>> {
    check_header(words)?;
    let out = Rewritten {
        words: Cow::Borrowed(words),
        applied: Vec::new(),
        inputs: Vec::new(),
        combined: Vec::new(),
    };
    let mut step = Step { out, pass: Pass::ALL[0] };
    options.run(&mut step)?;
    Ok(step.out)
}

/// [`rewrite`], except that it never runs [`Pass::CombineSamplers`], which no Vulkan driver needs.
pub fn rewrite_for_vulkan<'a>(words: &'a [u32], options: &Options) -> Result<Rewritten<'a>> {
    rewrite(words, &Options { combine_samplers: false, ..options.clone() })
}
