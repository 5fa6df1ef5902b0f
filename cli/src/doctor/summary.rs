//! What doctor says about many reports: how many reach each level of each client.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use vkmend_policy::Driver;
use vkmend_runtime::Plans;

use super::Section;
use crate::clients::{self, Client, Verdict};
use crate::output::table;

/// How many of a client's causes the text names. The JSON has them all.
const CAUSES_SHOWN: usize = 3;

pub struct Summary {
    reports: usize,
    /// In the order of [`clients::all`].
    tallies: Vec<Tally>,
}

struct Tally {
    client: Client,
    /// For each level, the reports that end at it: without vkmend, and with it.
    ends: BTreeMap<&'static str, [usize; 2]>,
    /// The reports that each requirement holds back, with vkmend.
    causes: BTreeMap<String, usize>,
}

impl Summary {
    pub fn new() -> Self {
        let tally = |client| Tally { client, ends: BTreeMap::new(), causes: BTreeMap::new() };
        Self { reports: 0, tallies: clients::all(&Driver::default()).map(tally).collect() }
    }

    pub fn add(&mut self, Plans { driver, shown, .. }: &Plans) {
        self.reports += 1;
        for (tally, client) in self.tallies.iter_mut().zip(clients::all(driver)) {
            let [without, with] = [driver, shown].map(|it| client.on(it));
            for (side, Verdict { level, .. }) in [&without, &with].into_iter().enumerate() {
                level.iter().for_each(|level| tally.ends.entry(level).or_default()[side] += 1);
            }
            for cause in with.held_back_by {
                *tally.causes.entry(cause.to_string()).or_default() += 1;
            }
        }
    }

    pub fn section(&self) -> Section {
        let share = |count: usize| {
            format!("{count:>5} {:>3.0}%", 100.0 * count as f64 / self.reports.max(1) as f64)
        };
        let mut rows = vec![["".into(), "level".into(), "   without".into(), "      with".into()]];
        let mut causes = Vec::new();
        for tally in &self.tallies {
            let label = format!("{}, {}", tally.client.name, tally.client.api);
            // A level at which no report ends repeats the one above it.
            let levels = tally.at_least().into_iter().enumerate();
            let shown = levels.filter(|(index, it)| *index == 0 || tally.ends.contains_key(it.0));
            for (index, (level, [without, with])) in shown {
                let label = if index == 0 { label.clone() } else { String::new() };
                rows.push([label, level.into(), share(without), share(with)]);
            }
            let commonest = tally.commonest_causes().into_iter().take(CAUSES_SHOWN);
            let text = Vec::from_iter(commonest.map(|(name, count)| format!("{name} ({count})")));
            causes.extend((!text.is_empty()).then(|| (label, text.join(", "))));
        }
        let mut lines =
            vec![format!("Reports that reach at least each level, of {}", self.reports)];
        lines.extend(table(2, &rows));
        lines.extend(super::rows("What most often holds a report back, with vkmend", causes));
        let clients = Value::from_iter(self.tallies.iter().map(Tally::json));
        Section { lines, json: json!({ "reports": self.reports, "clients": clients }) }
    }
}

impl Tally {
    /// From the highest level down, the reports that reach it or a higher one.
    fn at_least(&self) -> Vec<(&'static str, [usize; 2])> {
        let sum = |above: &mut [usize; 2], level: &'static str| {
            let ends: [usize; 2] = self.ends.get(level).copied().unwrap_or_default();
            *above = [above[0] + ends[0], above[1] + ends[1]];
            Some((level, *above))
        };
        self.client.level_names().rev().scan([0; 2], sum).collect()
    }

    fn commonest_causes(&self) -> Vec<(&str, usize)> {
        let mut all = Vec::from_iter(self.causes.iter().map(|(name, &count)| (&**name, count)));
        all.sort_by_key(|&(_, count): &(_, usize)| std::cmp::Reverse(count));
        all
    }

    fn json(&self) -> Value {
        let level = |(level, [without, with]): (_, [usize; 2])| json!({ "level": level, "without": without, "with": with });
        let cause = |(name, reports)| json!({ "name": name, "reports": reports });
        json!({
            "name": self.client.name,
            "api": self.client.api,
            "at_least": Value::from_iter(self.at_least().into_iter().map(level)),
            "held_back_by": Value::from_iter(self.commonest_causes().into_iter().map(cause)),
        })
    }
}
