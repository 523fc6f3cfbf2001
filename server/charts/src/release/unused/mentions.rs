//! Collects the names of values that a chart's templates mention, without running them.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use crate::chart::Chart;
use crate::release::value_paths;
use crate::template::rewrite;

const PRINTS_WHOLE: [&str; 12] = [
    "toYaml",
    "toYamlPretty",
    "toJson",
    "toPrettyJson",
    "toRawJson",
    "toToml",
    "range",
    "merge",
    "mergeOverwrite",
    "include",
    "omit",
    "deepCopy",
];

/// Bounds the work for variables that are assigned from each other.
const MOST_ENDS: usize = 20;

#[derive(Default)]
pub struct Mentions<'a> {
    /// Each pair of neighbouring names in a chain of fields, such as `("image", "tag")` for `.Values.image.tag`.
    pairs: HashSet<(&'a str, &'a str)>,
    /// The names that end a chain. Such a value may be passed on, or printed whole.
    ends: HashSet<&'a str>,
    /// The names that end a chain in an action that prints or walks a whole value.
    printed: HashSet<&'a str>,
    /// Those of them in a `range`, where a key that is spelled like a default one is just another entry.
    walked: HashSet<&'a str>,
    /// The words in string literals, as for `index` or `dig`, and in `Chart.yaml`.
    quoted: HashSet<&'a str>,
    /// The first names of chains that do not start at `.Values`, as inside `with`.
    starts: HashSet<&'a str>,
}

impl<'a> Mentions<'a> {
    /// The values count too, since `tpl` may run them.
    pub fn of(chart: &'a Chart, all_values: &'a Json) -> Self {
        let mut mentions = Mentions::default();
        let own = chart.template_texts().map(|(_, text)| text);
        let of_values = value_paths::strings(all_values);
        own.chain(borrowed_templates(chart)).chain(of_values).for_each(|text| mentions.read(text));
        for path in chart.dependencies().iter().flat_map(value_paths::strings) {
            mentions.quoted.extend(path.split(['.', ',', ' ']));
        }
        mentions
    }

    fn read(&mut self, text: &'a str) {
        // The words and the ends of chains in this action, and the ends in the last `with`.
        let (mut words, mut ends, mut with_ends) = (Vec::new(), Vec::<&str>::new(), Vec::new());
        // The ends of the chains that each variable was assigned, and the variable that this action begins with.
        let (mut variables, mut assigned) = (HashMap::<&str, Vec<&str>>::new(), None);
        for token in rewrite::tokens(text) {
            if token.ends_with("}}") {
                if let Some(variable) = assigned.take().filter(|_| words.contains(&"=")) {
                    variables.entry(variable).or_default().extend(ends.iter().take(MOST_ENDS));
                }
                self.printed.extend(ends.iter().filter(|_| words.iter().any(|word| PRINTS_WHOLE.contains(word))));
                self.walked.extend(ends.iter().filter(|_| words.contains(&"range")));
                if words.contains(&"with") {
                    with_ends.clone_from(&ends);
                }
                (words, ends) = (Vec::new(), Vec::new());
            } else if token.starts_with(['"', '`']) {
                self.quoted.extend(token.split(['"', '`', '.']));
            } else if token == "." {
                // Inside `with`, the dot is that action's value.
                ends.extend(&with_ends);
            } else if token.starts_with('$') && !token.contains('.') {
                match words.iter().any(|word| *word != "-") {
                    true => ends.extend(variables.get(token).into_iter().flatten().take(MOST_ENDS)),
                    false => assigned = Some(token),
                }
            } else if token.starts_with(['.', '$']) {
                let names: Vec<&str> = token.split('.').skip(1).collect();
                self.pairs.extend(names.windows(2).map(|pair| (pair[0], pair[1])));
                self.starts.extend(names.first());
                self.ends.extend(names.last());
                ends.extend(names.last());
            } else {
                words.push(token);
            }
        }
    }

    pub fn is_printed_whole(&self, name: &str) -> bool {
        self.printed.contains(name)
    }

    pub fn is_walked(&self, name: &str) -> bool {
        self.walked.contains(name)
    }

    pub fn starts_chain(&self, name: &str) -> bool {
        self.starts.contains(name)
    }

    /// Whether a template may read the key: below its parent, by a string, or from a parent that has been passed on.
    pub fn names(&self, keys: &[String]) -> bool {
        let (key, parents) = keys.split_last().expect("a value has a key");
        let (key, parent) = (key.as_str(), parents.last().map_or("Values", String::as_str));
        let is_passed_on = |name: &str| self.ends.contains(name) || self.quoted.contains(name);
        self.pairs.contains(&(parent, key))
            || self.quoted.contains(key)
            || is_passed_on(parent)
                && (self.starts.contains(key)
                    || parent != "Values" && self.pairs.iter().any(|(_, second)| *second == key))
    }
}

/// The subcharts' files of named templates that may be called with this chart's values.
fn borrowed_templates(chart: &Chart) -> impl Iterator<Item = &str> {
    let is_called = |text: &str| {
        let mut names = rewrite::tokens(text).zip(rewrite::tokens(text).skip(1)).filter(|(word, _)| *word == "define");
        names.any(|(_, name)| chart.template_texts().any(|(_, own)| own.contains(name)))
    };
    chart.subcharts.values().flat_map(Chart::with_descendants).flat_map(move |subchart| {
        let is_library = subchart.metadata["type"] == "library";
        let helpers = subchart.template_texts().filter(|(path, _)| path.contains("/_")).map(|(_, text)| text);
        helpers.filter(move |text| is_library || is_called(text))
    })
}
