//! A JSON value that knows its place in the file, for error messages.

use serde_json::Value;

use crate::{Error, Result};

#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    place: String,
}

/// The start of a text from the file, fit for one line.
fn excerpt(text: &str) -> String {
    text.chars().take(80).map(|it| if it.is_control() { '?' } else { it }).collect()
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, place: String::new() }
    }

    fn place_of(&self, key: &str) -> String {
        let dot = if self.place.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.place, excerpt(key))
    }

    /// A null counts as absent.
    pub fn optional(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(Self { value, place: self.place_of(key) })
    }

    pub fn get(&self, key: &str) -> Result<Self> {
        self.optional(key).ok_or_else(|| Error::Missing(self.place_of(key)))
    }

    pub fn members(&self) -> Result<impl Iterator<Item = (&'a str, Self)>> {
        let members = self.value.as_object().ok_or_else(|| self.is_not("an object"))?;
        let members = members.iter().filter(|(_, value)| !value.is_null());
        Ok(members.map(|(key, value)| (key.as_str(), Self { value, place: self.place_of(key) })))
    }

    pub fn items(&self) -> Result<impl Iterator<Item = Self>> {
        let items = self.value.as_array().ok_or_else(|| self.is_not("a list"))?.iter().enumerate();
        Ok(items.map(|(index, value)| Self { value, place: format!("{}[{index}]", self.place) }))
    }

    /// The items of a list that has exactly `count`.
    pub fn tuple(&self, count: usize) -> Result<Vec<Self>> {
        let items: Vec<_> = self.items()?.take(count + 1).collect();
        if items.len() == count {
            Ok(items)
        } else {
            Err(self.is_not("a list of the right length"))
        }
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.is_not("a string"))
    }

    /// gpuinfo.org writes numbers and booleans as strings too, and large numbers in hexadecimal.
    pub fn integer(&self) -> Result<i128> {
        let whole = |float: f64| (float.fract() == 0.0).then_some(float as i128);
        let number = match self.value {
            Value::Bool(value) => Some((*value).into()),
            Value::Number(number) => number.as_i128().or_else(|| whole(number.as_f64()?)),
            Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
                "true" => Some(1),
                "false" => Some(0),
                text => match text.strip_prefix("0x") {
                    Some(digits) => i128::from_str_radix(digits, 16).ok(),
                    None => text.parse().ok().or_else(|| whole(text.parse().ok()?)),
                },
            },
            _ => None,
        };
        number.ok_or_else(|| self.is_not("a whole number"))
    }

    pub fn integer_as<T: TryFrom<i128>>(&self) -> Result<T> {
        self.integer()?.try_into().map_err(|_| self.is_not("within its type's range"))
    }

    pub fn float(&self) -> Result<f32> {
        let number = self.value.as_f64().or_else(|| self.value.as_str()?.trim().parse().ok());
        number.map(|it| it as f32).ok_or_else(|| self.is_not("a number"))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self.integer() {
            Ok(number @ (0 | 1)) => Ok(number == 1),
            _ => Err(self.is_not("true or false")),
        }
    }

    pub fn is_not(&self, expected: &'static str) -> Error {
        Error::Value {
            place: self.place.clone(),
            found: excerpt(&self.value.to_string()),
            expected,
        }
    }
}
