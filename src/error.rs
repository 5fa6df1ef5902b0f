//! Why a module was refused, and where.

use std::borrow::Cow;
use std::fmt;

use rspirv::spirv::Op;

use crate::Pass;
use crate::module::{Id, Instruction};

/// The result of reading or rewriting a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The words do not begin with a SPIR-V header.
    #[error("not a SPIR-V module: {0}")]
    NotSpirv(&'static str),
    /// The module breaks a rule of SPIR-V.
    #[error("invalid SPIR-V: {0}")]
    Invalid(Cow<'static, str>),
    /// The module may be valid, but vkmend cannot rewrite it exactly.
    #[error("unsupported: {0}")]
    Unsupported(Cow<'static, str>),
    /// The module is past one of the [`limits`](crate::limits).
    #[error("over the limit of {limit} {what}")]
    Limit {
        /// What was counted, in the plural.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
}

/// A line of the shader's source, from its debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file's name as the compiler recorded it; may be empty.
    pub file: String,
    /// The line's number.
    pub line: u32,
}

/// An instruction, named so that a person can find it in a disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its distance from the start of the module, in words.
    pub offset: usize,
    /// Its opcode.
    pub opcode: u16,
    /// The id it defines.
    pub result: Option<Id>,
    /// The line it was compiled from.
    pub source: Option<SourceLine>,
}

impl From<Instruction<'_>> for Site {
    fn from(inst: Instruction) -> Self {
        Site { offset: inst.offset(), opcode: inst.opcode(), result: inst.result(), source: None }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(id) = self.result {
            write!(f, "%{id} = ")?;
        }
        match Op::from_u32(self.opcode.into()) {
            Some(op) => write!(f, "Op{op:?}")?,
            None => write!(f, "opcode {}", self.opcode)?,
        }
        write!(f, " at word {}", self.offset)?;
        match &self.source {
            Some(SourceLine { file, line }) if file.is_empty() => write!(f, " (line {line})"),
            // The name comes from the shader, and must not forge a line of the log.
            Some(SourceLine { file, line }) => write!(f, " ({}:{line})", file.escape_debug()),
            None => Ok(()),
        }
    }
}

/// A module that cannot be read, or cannot be given a mend that it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    cause: Cause,
    site: Option<Site>,
    pass: Option<Pass>,
}

impl Error {
    /// The pass that the module needs and cannot get. `None` means that the module is unreadable,
    /// with no sign that it needs one.
    pub fn pass(&self) -> Option<Pass> {
        self.0.pass
    }

    /// What is wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// Whether the module may be valid and within the limits, so that the fault is vkmend's.
    pub fn is_unsupported(&self) -> bool {
        matches!(self.0.cause, Cause::Unsupported(_))
    }

    /// The instruction at fault, if it is one instruction.
    pub fn site(&self) -> Option<&Site> {
        self.0.site.as_ref()
    }

    pub(crate) fn invalid(why: impl Into<Cow<'static, str>>) -> Self {
        Cause::Invalid(why.into()).into()
    }

    pub(crate) fn unsupported(why: impl Into<Cow<'static, str>>) -> Self {
        Cause::Unsupported(why.into()).into()
    }

    pub(crate) fn limit(what: &'static str, limit: usize) -> Self {
        Cause::Limit { what, limit }.into()
    }

    pub(crate) fn at(mut self, site: impl Into<Site>) -> Self {
        self.0.site = Some(site.into());
        self
    }

    pub(crate) fn in_pass(mut self, pass: impl Into<Option<Pass>>) -> Self {
        self.0.pass = pass.into();
        self
    }
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Error(Box::new(Details { cause, site: None, pass: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(pass) = self.pass() {
            write!(f, "{pass}: ")?;
        }
        if let Some(site) = self.site() {
            write!(f, "{site}: ")?;
        }
        self.cause().fmt(f)
    }
}

impl std::error::Error for Error {}
