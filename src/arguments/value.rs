//! The values of flags: fields between colons.

use std::str::Split;

use super::{Flag, Given};
use crate::{DrawData, Entry, Stage};

pub(crate) type Fields<'t> = std::iter::Peekable<Split<'t, char>>;

/// What a flag can hold. As a whole flag, a `bool` is a switch, an `Option` may be left out and a
/// `Vec` repeats. Within one, they are `true` or `false`, `none`, and a count before the elements.
pub(crate) trait Value: Sized {
    fn shape() -> String;
    fn write_fields(&self, fields: &mut Vec<String>);
    fn read_fields(fields: &mut Fields) -> Option<Self>;

    fn flag(name: &str, help: &'static str) -> Flag {
        Flag { name: name.into(), shape: Some(Self::shape()), repeats: false, help: help.trim() }
    }

    fn write_flag(&self, name: &str, arguments: &mut Vec<String>) {
        write(self, name, arguments);
    }

    fn read_flag(name: &str, given: Given) -> Result<Self, String> {
        let missing = || format!("--{name} {} is missing", Self::shape());
        parse(name, &given(name).pop().ok_or_else(missing)?)
    }
}

fn write(value: &impl Value, name: &str, arguments: &mut Vec<String>) {
    let mut fields = Vec::new();
    value.write_fields(&mut fields);
    arguments.push(format!("--{name}={}", fields.join(":")));
}

fn parse<T: Value>(name: &str, text: &str) -> Result<T, String> {
    let mut fields = text.split(':').peekable();
    let value = T::read_fields(&mut fields).filter(|_| fields.next().is_none());
    value.ok_or_else(|| format!("--{name} takes {}, not {text:?}", T::shape()))
}

/// Makes a structure a [`Value`]: `record!(DrawData { set, binding, offset })`.
macro_rules! record {
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::arguments::Value for $name {
            fn shape() -> String {
                [$(stringify!($field)),*].join(":").to_ascii_uppercase()
            }

            fn write_fields(&self, fields: &mut Vec<String>) {
                $($crate::arguments::Value::write_fields(&self.$field, fields);)*
            }

            fn read_fields(fields: &mut $crate::arguments::Fields) -> Option<Self> {
                Some($name { $($field: $crate::arguments::Value::read_fields(fields)?,)* })
            }
        }
    };
}
pub(crate) use record;

/// Makes an enumeration a [`Value`], with its variants in lower case: `choice!(Mode { Line, Point })`.
macro_rules! choice {
    ($name:ident { $($variant:ident),* $(,)? }) => {
        impl $crate::arguments::Value for $name {
            fn shape() -> String {
                [$(stringify!($variant)),*].map($crate::arguments::hyphenate).join("|")
            }

            fn write_fields(&self, fields: &mut Vec<String>) {
                let variant = match self { $($name::$variant => stringify!($variant),)* };
                fields.push($crate::arguments::hyphenate(variant));
            }

            fn read_fields(fields: &mut $crate::arguments::Fields) -> Option<Self> {
                let field = fields.next()?.replace('-', "");
                [$((stringify!($variant), $name::$variant)),*]
                    .into_iter()
                    .find_map(|(name, variant)| name.eq_ignore_ascii_case(&field).then_some(variant))
            }
        }
    };
}
pub(crate) use choice;

/// `TessellationControl` as `tessellation-control`.
pub(crate) fn hyphenate(variant: &str) -> String {
    let mut name = String::new();
    for letter in variant.chars() {
        name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('-'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

record!(DrawData { set, binding, offset });
record!(Entry { stage, name });
choice!(Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
});

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Value for $ty {
            fn shape() -> String {
                "NUMBER".into()
            }

            fn write_fields(&self, fields: &mut Vec<String>) {
                fields.push(self.to_string());
            }

            fn read_fields(fields: &mut Fields) -> Option<Self> {
                fields.next()?.parse().ok()
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i32);

impl Value for String {
    fn shape() -> String {
        "NAME".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.push(self.replace('%', "%25").replace(':', "%3a"));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        Some(fields.next()?.replace("%3a", ":").replace("%25", "%"))
    }
}

impl Value for bool {
    fn shape() -> String {
        "true|false".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.push(self.to_string());
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        fields.next()?.parse().ok()
    }

    fn flag(name: &str, help: &'static str) -> Flag {
        Flag { shape: None, ..u32::flag(name, help) }
    }

    fn write_flag(&self, name: &str, arguments: &mut Vec<String>) {
        arguments.extend(self.then(|| format!("--{name}")));
    }

    fn read_flag(name: &str, given: Given) -> Result<Self, String> {
        Ok(!given(name).is_empty())
    }
}

impl<T: Value> Value for Option<T> {
    fn shape() -> String {
        T::shape()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        match self {
            Some(value) => value.write_fields(fields),
            None => fields.push("none".into()),
        }
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        match fields.next_if_eq(&"none") {
            Some(_) => Some(None),
            None => T::read_fields(fields).map(Some),
        }
    }

    fn write_flag(&self, name: &str, arguments: &mut Vec<String>) {
        self.iter().for_each(|value| write(value, name, arguments));
    }

    fn read_flag(name: &str, given: Given) -> Result<Self, String> {
        given(name).pop().map(|text| parse(name, &text)).transpose()
    }
}

impl<T: Value> Value for Vec<T> {
    fn shape() -> String {
        format!("COUNT:{}...", T::shape())
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.push(self.len().to_string());
        self.iter().for_each(|value| value.write_fields(fields));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        (0..u32::read_fields(fields)?).map(|_| T::read_fields(fields)).collect()
    }

    fn flag(name: &str, help: &'static str) -> Flag {
        Flag { shape: Some(T::shape()), repeats: true, ..T::flag(name, help) }
    }

    fn write_flag(&self, name: &str, arguments: &mut Vec<String>) {
        self.iter().for_each(|value| write(value, name, arguments));
    }

    fn read_flag(name: &str, given: Given) -> Result<Self, String> {
        given(name).iter().map(|text| parse(name, text)).collect()
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn shape() -> String {
        vec![T::shape(); N].join(":")
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        self.iter().for_each(|value| value.write_fields(fields));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        (0..N).map(|_| T::read_fields(fields)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}
