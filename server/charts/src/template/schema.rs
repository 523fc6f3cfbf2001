//! Tells whether a `values.schema.json` would make Helm read a file or a URL.

use serde_json::Value as Json;

use crate::chart::Chart;

pub fn is_any_left_out(chart: &Chart) -> bool {
    chart.with_descendants().iter().filter_map(|it| it.files.get("values.schema.json")).any(|it| reads_outside(it))
}

/// A schema that is not JSON counts too, since nothing can be said of it.
pub fn reads_outside(schema: &[u8]) -> bool {
    let schema = schema.strip_prefix("\u{feff}".as_bytes()).unwrap_or(schema);
    serde_json::from_slice(schema).map_or(true, |schema| has_outside_reference(&schema))
}

fn has_outside_reference(schema: &Json) -> bool {
    let is_built_in = |address: &str| {
        let name = address.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('#');
        let draft = name.strip_prefix("json-schema.org/").and_then(|rest| rest.strip_suffix("schema"));
        draft.is_some_and(|it| {
            ["", "draft-04/", "draft-06/", "draft-07/", "draft/2019-09/", "draft/2020-12/"].contains(&it)
        })
    };
    match schema {
        Json::Array(items) => items.iter().any(has_outside_reference),
        Json::Object(members) => members.iter().any(|(key, member)| match (key.as_str(), member.as_str()) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => !target.starts_with('#'),
            ("$schema", Some(address)) => !is_built_in(address),
            _ => has_outside_reference(member),
        }),
        _ => false,
    }
}
