//! The passes' options, from the words that `vkmend rewrite` takes for them.

use std::collections::BTreeMap;

use vkmend::arguments::Flag;
use vkmend::{Options, Pass, UnknownPass};

/// Reads `--switch`, `--flag=VALUE` and `--flag VALUE`, or says what is wrong with them.
pub fn read(words: &[&str]) -> Result<Options, String> {
    let pass = Flag { name: "pass".into(), shape: Some("NAME".into()), repeats: true, help: "" };
    let flags: Vec<_> = Pass::ALL.into_iter().flat_map(Pass::flags).chain([pass]).collect();
    let (mut given, mut words) = (BTreeMap::<&str, Vec<String>>::new(), words.iter().copied());
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let flag = flags.iter().find(|flag| name.strip_prefix("--") == Some(&flag.name));
        let flag = flag.ok_or_else(|| format!("there is no option {name:?}"))?;
        let value = match (&flag.shape, value) {
            (None, None) => "",
            (None, Some(_)) => return Err(format!("{name} takes no value")),
            (Some(shape), value) => {
                value.or_else(|| words.next()).ok_or_else(|| format!("{name} needs {shape}"))?
            }
        };
        let values = given.entry(&flag.name).or_default();
        if !flag.repeats && !values.is_empty() {
            return Err(format!("{name} is given twice"));
        }
        values.push(value.into());
    }
    let passes = given.get("pass").map(|lists| passes(lists)).transpose();
    let passes = passes.map_err(|error| error.to_string())?;
    Options::from_flags(passes.as_deref(), &|name| given.get(name).cloned().unwrap_or_default())
}

fn passes(lists: &[String]) -> Result<Vec<Pass>, UnknownPass> {
    let names = lists.iter().flat_map(|list| list.split(',')).map(str::to_ascii_lowercase);
    names.filter(|name| name != "none").map(|name| name.parse()).collect()
}
