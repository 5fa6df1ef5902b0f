//! Vulkan's names of features, properties, limits and device extensions, as types.
//!
//! ```
//! use vkmend_vk::names::Feature;
//! assert_eq!(Feature::geometryShader.name(), "geometryShader");
//! ```
//!
//! A name that the registry does not have does not compile:
//!
//! ```compile_fail,E0599
//! use vkmend_vk::names::Feature;
//! assert_eq!(Feature::geometryShaders.name(), "geometryShaders");
//! ```

use std::collections::BTreeSet;
use std::fmt;

/// Any of the four kinds of name.
pub trait Name: Copy {
    fn text(self) -> &'static str;
}

/// Declares an enumeration of names, which must come in the order of their text.
macro_rules! names {
    ($(#[$doc:meta])* $kind:ident: $($name:ident)*) => {
        $(#[$doc])*
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $kind { $($name),* }

        impl $kind {
            /// Every one, in the order of their names.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                static NAMES: &[&str] = &[$(stringify!($name)),*];
                NAMES[self as usize]
            }

            /// Looks up a name that comes from outside: from a driver, a report or a setting.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.binary_search_by_key(&name, |it| it.name()).ok().map(|at| Self::ALL[at])
            }
        }

        impl Name for $kind {
            fn text(self) -> &'static str {
                self.name()
            }
        }

        impl From<$kind> for String {
            fn from(it: $kind) -> Self {
                it.name().into()
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl fmt::Debug for $kind {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

include!("names.in");

/// A set of device extensions, which may hold some that are newer than the registry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extensions(BTreeSet<String>);

impl Extensions {
    pub fn from_names(names: impl IntoIterator<Item = String>) -> Self {
        Self(names.into_iter().collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn retain_names(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|name| keep(name));
    }

    pub fn contains(&self, extension: &Extension) -> bool {
        self.0.contains(extension.name())
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, extension: Extension) -> bool {
        self.0.insert(extension.name().into())
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, extension: &Extension) -> bool {
        self.0.remove(extension.name())
    }
}

impl Extend<Extension> for Extensions {
    fn extend<I: IntoIterator<Item = Extension>>(&mut self, extensions: I) {
        self.0.extend(extensions.into_iter().map(|it| it.name().into()));
    }
}

#[test]
fn every_name_is_found_by_its_text() {
    assert!(Feature::ALL.iter().all(|&it| Feature::named(it.name()) == Some(it)));
    assert!(Property::ALL.iter().all(|&it| Property::named(it.name()) == Some(it)));
    assert!(Limit::ALL.iter().all(|&it| Limit::named(it.name()) == Some(it)));
    assert!(Extension::ALL.iter().all(|&it| Extension::named(it.name()) == Some(it)));
    assert_eq!(Feature::named("geometryShaders"), None);
}
