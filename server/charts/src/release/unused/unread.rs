//! Finds the keys of a release's values that a chart's defaults, schema and templates do not know.

use serde_json::Value as Json;

use super::mentions::Mentions;
use super::spelling::{meant, near_miss};
use crate::chart::Chart;
use crate::release::value_paths::{self, Keys};

/// The keys of `values` that the chart's files do not know, each with the keys that were probably meant.
pub fn unread_keys(chart: &Chart, values: &Json, all_values: &Json) -> Vec<(Keys, Option<Keys>)> {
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
            if value_paths::at(&chart.defaults, &keys).is_none() && !reader.mentions.names(&keys) {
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
    mentions: Mentions<'a>,
    all_values: &'a Json,
}

impl<'a> Reader<'a> {
    fn of(chart: &'a Chart, all_values: &'a Json) -> Self {
        let schema = chart.files.get("values.schema.json").and_then(|it| serde_json::from_slice(it).ok());
        Reader { chart, schema: schema.unwrap_or_default(), mentions: Mentions::of(chart, all_values), all_values }
    }

    fn visit(&self, keys: &mut Keys, value: &Json, found: &mut Vec<(Keys, Option<Keys>)>) {
        let default = value_paths::at(&self.chart.defaults, keys);
        if default.is_none() {
            if !self.is_accounted_for(keys, value) {
                found.push((keys.clone(), meant(self.chart, keys)));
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
                && meant(self.chart, keys).is_none();
        let is_printed_whole = parents.iter().any(|parent| self.mentions.is_printed_whole(parent))
            && near_miss(self.chart, keys).is_none();
        let is_documented = || {
            self.chart
                .texts()
                .any(|(path, text)| path == "values.yaml" && text.lines().any(|line| is_commented_key(line, key)))
                && self.mentions.starts_chain(key)
        };
        let in_schema =
            keys.iter().try_fold(&self.schema, |schema, key| self.resolved(schema)["properties"].get(key)).is_some();
        value.is_null()
            || ["global", "tags"].contains(&keys[0].as_str())
            || is_anchor
            || is_printed_whole
            || parents.last().is_some_and(|parent| self.mentions.is_walked(parent))
            || in_schema
            || self.mentions.names(keys)
            || is_documented()
    }

    fn resolved<'s>(&'s self, schema: &'s Json) -> &'s Json {
        schema["$ref"].as_str().and_then(|target| self.schema.pointer(target.strip_prefix('#')?)).unwrap_or(schema)
    }
}

/// Such as `  # storageClass: "-"`.
fn is_commented_key(line: &str, key: &str) -> bool {
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| rest.trim_start_matches(['#', ' ']).strip_prefix(key).is_some_and(|it| it.starts_with(':')))
}
