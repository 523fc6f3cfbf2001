//! Finds the values that a chart does not read.
//!
//! No one test is safe. A good value can be missing from `values.yaml`, and can have no effect under a switch that is off.
//! So a key counts as unused only if the chart has no default and no schema for it, no template names it, and removing it
//! changes nothing.

use std::collections::HashSet;

use kubeplan_engine::evidence::{Manifest, UnusedValue};
use serde_json::Value as Json;

use super::side::{self, Side};
use super::value_paths::{self, Keys};
use crate::chart::Chart;
use crate::missing::Result;
use crate::template::{Run, rewrite};

/// Each costs a render if they cannot be judged together.
const MAX_CANDIDATES: usize = 10;

pub fn find(new: &Side<'_>, manifest: &Manifest) -> Result<Vec<UnusedValue>> {
    let mut candidates = Vec::new();
    for (keys, meant) in unread_keys(&new.chart, &new.values, &new.values) {
        let old_value = new.old.and_then(|old| value_paths::at(&old.values, &keys));
        let was_unread = |old: &Side<'_>| {
            unread_keys(&old.chart, &old.values, &old.values).iter().any(|(unread, _)| keys.starts_with(unread))
        };
        let was_read = old_value.is_some() && !new.old.is_some_and(was_unread);
        // A value that was unused before is no news, unless the plan changes it.
        if was_read || old_value != value_paths::at(&new.values, &keys) {
            candidates.push(UnusedValue { keys, meant, was_read });
        }
    }
    candidates.truncate(MAX_CANDIDATES);
    let has_no_effect = |removed: &[UnusedValue]| {
        let mut values = new.values.clone();
        removed.iter().for_each(|value| value_paths::set(&mut values, &value.keys, None));
        let rendered = new.template(&Run { includes_crds: true, ..new.run(&values) })?;
        Ok(rendered
            .is_ok_and(|text| text.lines().count() == manifest.text.lines().count() && !side::differs(manifest, &text)))
    };
    if candidates.is_empty() || has_no_effect(&candidates)? {
        return Ok(candidates);
    }
    let mut unused = Vec::new();
    for candidate in candidates {
        if has_no_effect(std::slice::from_ref(&candidate))? {
            unused.push(candidate);
        }
    }
    Ok(unused)
}

/// The keys of `values` that the chart's files do not know, each with the keys that were probably meant.
fn unread_keys(chart: &Chart, values: &Json, all_values: &Json) -> Vec<(Keys, Option<Keys>)> {
    let Some(members) = values.as_object().filter(|members| !members.is_empty()) else { return Vec::new() };
    let reader = Reader::of(chart, all_values);
    let subcharts = chart.keyed_subcharts();
    let mut found = Vec::new();
    for (key, member) in members {
        let Some((_, subchart)) = subcharts.iter().find(|(own, _)| own == key) else {
            reader.visit(&mut vec![key.clone()], member, &mut found);
            continue;
        };
        // The parent may read a subchart's values too, as a `condition` does.
        for (keys, meant) in unread_keys(subchart, member, all_values) {
            let in_parent = |keys: Keys| [key.clone()].into_iter().chain(keys).collect::<Keys>();
            let keys = in_parent(keys);
            if value_paths::at(&chart.defaults, &keys).is_none() && !reader.names(&keys) {
                found.push((keys, meant.map(in_parent)));
            }
        }
    }
    found
}

/// What one chart's files say about the values that it reads.
struct Reader<'a> {
    chart: &'a Chart,
    schema: Json,
    /// Each pair of neighbouring names in a chain of fields, such as `("image", "tag")` for `.Values.image.tag`.
    pairs: HashSet<(&'a str, &'a str)>,
    /// The names that end a chain. Such a value may be passed on, or printed whole.
    ends: HashSet<&'a str>,
    /// The names that end a chain in an action that prints or walks a whole value.
    printed: HashSet<&'a str>,
    /// The words in string literals, as for `index` or `dig`, and in `Chart.yaml`.
    quoted: HashSet<&'a str>,
    /// The first names of chains that do not start at `.Values`, as inside `with`.
    starts: HashSet<&'a str>,
    all_values: &'a Json,
}

impl<'a> Reader<'a> {
    fn of(chart: &'a Chart, all_values: &'a Json) -> Self {
        let schema =
            chart.files.get("values.schema.json").and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default();
        let mut reader = Reader {
            chart,
            schema,
            pairs: HashSet::new(),
            ends: HashSet::new(),
            printed: HashSet::new(),
            quoted: HashSet::new(),
            starts: HashSet::new(),
            all_values,
        };
        // A subchart's named templates may be called with this chart's values.
        let below = chart.subcharts.values().flat_map(Chart::with_descendants).flat_map(Chart::template_texts);
        let named_templates = below.filter(|(path, _)| path.contains("/_"));
        let is_called = |text: &str| {
            let names = rewrite::tokens(text).zip(rewrite::tokens(text).skip(1)).filter(|(word, _)| *word == "define");
            names.into_iter().any(|(_, name)| chart.template_texts().any(|(_, own)| own.contains(name)))
        };
        let has_library = |text: &str| {
            chart
                .subcharts
                .values()
                .any(|it| it.metadata["type"] == "library" && it.texts().any(|(_, own)| std::ptr::eq(own, text)))
        };
        let templates =
            chart.template_texts().chain(named_templates.filter(|(_, text)| has_library(text) || is_called(text)));
        templates.map(|(_, text)| text).chain(value_paths::strings(all_values)).for_each(|text| reader.read(text));
        for path in chart.dependencies().iter().flat_map(value_paths::strings) {
            reader.quoted.extend(path.split(['.', ',', ' ']));
        }
        reader
    }

    fn read(&mut self, text: &'a str) {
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
        let (mut ends, mut prints_whole, mut with_ends) = (Vec::<&str>::new(), false, Vec::new());
        let mut is_with = false;
        for token in rewrite::tokens(text) {
            if token.ends_with("}}") {
                self.printed.extend(ends.iter().filter(|_| prints_whole));
                if is_with {
                    with_ends.clone_from(&ends);
                }
                (ends, prints_whole, is_with) = (Vec::new(), false, false);
            } else if token.starts_with(['"', '`']) {
                self.quoted.extend(token.split(['"', '`', '.']));
            } else if token == "." {
                // Inside `with`, the dot is that action's value.
                ends.extend(&with_ends);
            } else if token.starts_with(['.', '$']) {
                let names: Vec<&str> = token.split('.').skip(1).collect();
                self.pairs.extend(names.windows(2).map(|pair| (pair[0], pair[1])));
                self.starts.extend(names.first());
                self.ends.extend(names.last());
                ends.extend(names.last());
            } else {
                prints_whole |= PRINTS_WHOLE.contains(&token);
                is_with |= token == "with";
            }
        }
    }

    fn visit(&self, keys: &mut Keys, value: &Json, found: &mut Vec<(Keys, Option<Keys>)>) {
        let default = value_paths::at(&self.chart.defaults, keys);
        if default.is_none() {
            if !self.is_accounted_for(keys, value) {
                found.push((keys.clone(), self.meant(keys)));
            }
            return;
        }
        // An empty default stands for a map whose keys are free.
        let has_known_keys =
            default.and_then(Json::as_object).is_some_and(|map| !map.is_empty()) && keys[0] != "global";
        for (key, member) in value.as_object().filter(|_| has_known_keys).into_iter().flatten() {
            keys.push(key.clone());
            self.visit(keys, member, found);
            keys.pop();
        }
    }

    fn is_accounted_for(&self, keys: &[String], value: &Json) -> bool {
        let (key, parents) = keys.split_last().expect("a value has a key");
        // People keep YAML anchors under keys of their own.
        let is_anchor = key.starts_with(['_', '.'])
            || key.starts_with("x-")
            || (value.is_object() || value.is_array())
                && parents.is_empty()
                && value_paths::nodes(self.all_values).iter().filter(|it| **it == value).count() > 1
                && self.meant(keys).is_none();
        let is_printed_whole =
            parents.iter().any(|parent| self.printed.contains(parent.as_str())) && self.near_miss(keys).is_none();
        let is_documented = || {
            self.chart
                .texts()
                .any(|(path, text)| path == "values.yaml" && text.lines().any(|line| is_commented_key(line, key)))
                && self.starts.contains(key.as_str())
        };
        let in_schema =
            keys.iter().try_fold(&self.schema, |schema, key| self.resolved(schema)["properties"].get(key)).is_some();
        value.is_null()
            || ["global", "tags"].contains(&keys[0].as_str())
            || is_anchor
            || is_printed_whole
            || in_schema
            || self.names(keys)
            || is_documented()
    }

    fn resolved<'s>(&'s self, schema: &'s Json) -> &'s Json {
        schema["$ref"].as_str().and_then(|target| self.schema.pointer(target.strip_prefix('#')?)).unwrap_or(schema)
    }

    /// Whether a template may read the key: below its parent, by a string, or from a parent that has been passed on.
    fn names(&self, keys: &[String]) -> bool {
        let (key, parents) = keys.split_last().expect("a value has a key");
        let (key, parent) = (key.as_str(), parents.last().map_or("Values", String::as_str));
        let is_passed_on = |name: &str| self.ends.contains(name) || self.quoted.contains(name);
        self.pairs.contains(&(parent, key))
            || self.quoted.contains(key)
            || is_passed_on(parent)
                && (self.starts.contains(key)
                    || parent != "Values" && self.pairs.iter().any(|(_, second)| *second == key))
    }

    /// A sibling that is spelled almost alike, or else the one other place where the chart has this key.
    fn meant(&self, keys: &[String]) -> Option<Keys> {
        let (key, parents) = keys.split_last()?;
        let beside = |sibling: &str| parents.iter().cloned().chain([sibling.to_owned()]).collect::<Keys>();
        let shares_stem = |sibling: &&str| {
            let shared = key.bytes().zip(sibling.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            shared >= 5 && shared + 1 >= key.len().min(sibling.len())
        };
        self.near_miss(keys).map(beside).or_else(|| self.siblings(parents).find(shares_stem).map(beside)).or_else(
            || {
                let mut elsewhere = value_paths::changed(None, Some(&self.chart.defaults));
                elsewhere.retain_mut(|other| {
                    other.iter().position(|own| own == key).map(|at| other.truncate(at + 1)).is_some()
                });
                elsewhere.dedup();
                let shared = |other: &Keys| other.iter().filter(|own| keys.contains(own)).count();
                let most = elsewhere.iter().map(shared).max()?;
                elsewhere.retain(|other| shared(other) == most);
                elsewhere.pop().filter(|_| elsewhere.is_empty())
            },
        )
    }

    fn near_miss(&self, keys: &[String]) -> Option<&str> {
        let (key, parents) = keys.split_last()?;
        let distance = |sibling: &str| strsim::damerau_levenshtein(&key.to_lowercase(), &sibling.to_lowercase());
        self.siblings(parents)
            .min_by_key(|sibling| distance(sibling))
            .filter(|sibling| distance(sibling) <= (key.len() / 4).clamp(1, 2))
    }

    fn siblings(&self, parents: &[String]) -> impl Iterator<Item = &'a str> {
        let defaults = value_paths::at(&self.chart.defaults, parents).and_then(Json::as_object).into_iter().flatten();
        let subcharts = self.chart.keyed_subcharts().into_iter().filter(|_| parents.is_empty()).map(|(key, _)| key);
        defaults.map(|(key, _)| key.as_str()).chain(subcharts).collect::<Vec<_>>().into_iter()
    }
}

/// Such as `  # storageClass: "-"`.
fn is_commented_key(line: &str, key: &str) -> bool {
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| rest.trim_start_matches(['#', ' ']).strip_prefix(key).is_some_and(|it| it.starts_with(':')))
}
