//! [`Options`] as the flags of `vkmend rewrite`, both ways, so that the command can repeat whatever
//! the layer did to a module.
//!
//! A pass declares its options with `options!`, and each field becomes the flag `--PASS-FIELD`.

mod named;
mod value;

pub(crate) use self::value::choice;
pub(crate) use self::value::{Fields, Value, hyphenate, record};
use crate::{Options, Pass};

/// One flag of the command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    /// Its name, without the dashes before it.
    pub name: String,
    /// What its value looks like, such as `SET:BINDING:OFFSET`. A switch has none.
    pub shape: Option<String>,
    /// Whether it may be given more than once.
    pub repeats: bool,
    /// What it means.
    pub help: &'static str,
}

/// Gives the value of each occurrence of the flag of that name; a switch's is empty.
pub type Given<'g> = &'g dyn Fn(&str) -> Vec<String>;

impl Options {
    /// The arguments of `vkmend rewrite` that mean these options. They are not quoted for a shell,
    /// and an entry point's name may hold any character.
    pub fn arguments(&self) -> Vec<String> {
        let passes = Pass::ALL.into_iter().filter(|&pass| self.has(pass));
        let names: Vec<_> = passes.map(Pass::name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(",") };
        let mut arguments = vec![format!("--pass={names}")];
        self.write_flags(&mut arguments);
        arguments
    }

    /// The inverse of [`arguments`](Self::arguments), or what is wrong with the flags. With no list
    /// of `passes`, the default ones run, and any whose flags are given.
    pub fn from_flags(passes: Option<&[Pass]>, given: Given) -> Result<Options, String> {
        let mut options = Options::default();
        for pass in Pass::ALL {
            let flagged = pass.flags().iter().any(|flag| !given(&flag.name).is_empty());
            if passes.map_or(flagged || pass.is_default(), |passes| passes.contains(&pass)) {
                options.turn_on(pass, given)?;
            } else if flagged {
                return Err(format!("the flags of {pass} need --pass {pass} too"));
            }
        }
        Ok(options)
    }
}

/// The options of the pass named `pass`.
pub(crate) trait Flags: Sized {
    fn flags(pass: &str) -> Vec<Flag>;
    fn write(&self, pass: &str, arguments: &mut Vec<String>);
    fn read(pass: &str, given: Given) -> Result<Self, String>;
}

/// A field of [`Options`]: a `bool`, or the pass's own options if it is on.
pub(crate) trait Setting: Sized {
    type Own;
    fn get(&self) -> Option<&Self::Own>;
    fn flags(pass: &str) -> Vec<Flag>;
    fn write(&self, pass: &str, arguments: &mut Vec<String>);
    fn read(pass: &str, given: Given) -> Result<Self, String>;
}

impl Setting for bool {
    type Own = ();

    fn get(&self) -> Option<&()> {
        self.then_some(&())
    }

    fn flags(_: &str) -> Vec<Flag> {
        Vec::new()
    }

    fn write(&self, _: &str, _: &mut Vec<String>) {}

    fn read(_: &str, _: Given) -> Result<Self, String> {
        Ok(true)
    }
}

impl<T: Flags> Setting for Option<T> {
    type Own = T;

    fn get(&self) -> Option<&T> {
        self.as_ref()
    }

    fn flags(pass: &str) -> Vec<Flag> {
        T::flags(pass)
    }

    fn write(&self, pass: &str, arguments: &mut Vec<String>) {
        self.iter().for_each(|own| own.write(pass, arguments));
    }

    fn read(pass: &str, given: Given) -> Result<Self, String> {
        T::read(pass, given).map(Some)
    }
}

pub(crate) fn flag_name(pass: &str, field: &str) -> String {
    format!("{pass}-{}", field.replace('_', "-"))
}

/// Declares a pass's options. Each field is a [`Value`], and its doc comment is its flag's help.
macro_rules! options {
    (
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[doc = $doc:literal])+ pub $field:ident: $ty:ty),* $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $name { $($(#[doc = $doc])+ pub $field: $ty,)* }

        const _: () = {
            use $crate::arguments::{Flag, Flags, Given, Value, flag_name};

            impl Flags for $name {
                fn flags(pass: &str) -> Vec<Flag> {
                    let name = |field| flag_name(pass, field);
                    vec![$(<$ty>::flag(&name(stringify!($field)), concat!($($doc),+))),*]
                }

                fn write(&self, pass: &str, arguments: &mut Vec<String>) {
                    $(self.$field.write_flag(&flag_name(pass, stringify!($field)), arguments);)*
                }

                fn read(pass: &str, given: Given) -> ::std::result::Result<Self, String> {
                    let name = |field| flag_name(pass, field);
                    Ok($name { $($field: Value::read_flag(&name(stringify!($field)), given)?,)* })
                }
            }
        };
    };
}
pub(crate) use options;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DrawData, Entry, Stage};

    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub struct Part {
        stages: Vec<Stage>,
        limit: Option<i32>,
        mask: [bool; 2],
    }
    record!(Part { stages, limit, mask });

    options! {
        pub struct Sample {
            /// An entry point.
            pub entry: Entry,
            /// A share.
            pub draw_data: Option<DrawData>,
            /// A switch.
            pub early: bool,
            /// A list.
            pub parts: Vec<Part>,
        }
    }

    fn read(arguments: &[String]) -> Result<Sample, String> {
        let pairs =
            arguments.iter().map(|word| word[2..].split_once('=').unwrap_or((&word[2..], "")));
        Sample::read("x", &|name| {
            pairs.clone().filter(|pair| pair.0 == name).map(|pair| pair.1.into()).collect()
        })
    }

    #[test]
    fn every_kind_of_field_reads_back() {
        let sample = Sample {
            entry: Entry::new(Stage::TessellationControl, "a:b%3a="),
            draw_data: Some(DrawData { set: 1, binding: 2, offset: 48 }),
            early: true,
            parts: vec![
                Part { stages: vec![], limit: Some(-3), mask: [true, false] },
                Part { stages: vec![Stage::Mesh], limit: None, mask: [false; 2] },
            ],
        };
        let mut arguments = Vec::new();
        sample.write("x", &mut arguments);
        let expected = [
            "--x-entry=tessellation-control:a%3ab%253a=",
            "--x-draw-data=1:2:48",
            "--x-early",
            "--x-parts=0:-3:true:false",
            "--x-parts=1:mesh:none:false:false",
        ];
        assert_eq!(arguments, expected);
        assert_eq!(read(&arguments), Ok(sample));
        assert_eq!(Sample::flags("x")[1].shape.as_deref(), Some("SET:BINDING:OFFSET"));
    }

    #[test]
    fn a_missing_or_malformed_flag_is_named() {
        assert_eq!(read(&[]).unwrap_err(), "--x-entry STAGE:NAME is missing");
        for value in ["vertex", "pixel:main", "vertex:main:more"] {
            let expected = format!("--x-entry takes STAGE:NAME, not {value:?}");
            assert_eq!(read(&[format!("--x-entry={value}")]).unwrap_err(), expected);
        }
    }
}
