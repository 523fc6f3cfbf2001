//! Finds the resources and objects that refer to a cloud resource. It searches their values, because Terraform's own
//! references stop at a module's edge and miss literals.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::types::identifiers;
use crate::predict::PredictedChange;
use crate::value::Value;

pub struct Referrer<'a> {
    pub change: &'a PredictedChange,
    /// The apply also deletes the referrer, for good.
    pub is_deleted: bool,
}

/// For each resource, the changes that refer to it before the apply, except those that are edited to stop doing so.
pub fn referrers<'a>(resources: &[&PredictedChange], changes: &'a [PredictedChange]) -> Vec<Vec<Referrer<'a>>> {
    let mut found: Vec<Vec<Referrer>> = resources.iter().map(|_| Vec::new()).collect();
    let Some(search) = Search::new(resources) else { return found };
    for change in changes.iter().filter(|change| !change.resource.is_data) {
        let named = search.in_object(change.before());
        if named.is_empty() {
            continue;
        }
        let is_deleted = change.after().is_null();
        let still_named = search.in_object(change.after());
        // An identifier that becomes unknown will be that of the resource's replacement.
        let follows_replacement = change.edits().iter().any(|edit| {
            edit.after.as_ref().is_some_and(Value::holds_unknown)
                && edit.before.as_ref().is_some_and(|old| !search.in_object(old).is_empty())
        });
        for index in named.into_iter().filter(|index| resources[*index].index != change.index) {
            if is_deleted || follows_replacement || still_named.contains(&index) {
                found[index].push(Referrer { change, is_deleted });
            }
        }
    }
    found
}

struct Search<'a> {
    resources: &'a [&'a PredictedChange],
    automaton: AhoCorasick,
    /// By pattern: the resources that it identifies.
    owners: Vec<Vec<usize>>,
}

impl<'a> Search<'a> {
    fn new(resources: &'a [&'a PredictedChange]) -> Option<Self> {
        let mut owners: HashMap<&str, Vec<usize>> = HashMap::default();
        for (index, resource) in resources.iter().enumerate() {
            identifiers(resource).for_each(|identifier| owners.entry(identifier).or_default().push(index));
        }
        let (patterns, owners): (Vec<_>, Vec<_>) = owners.into_iter().unzip();
        let automaton = AhoCorasick::new(&patterns).ok().filter(|_| !patterns.is_empty())?;
        Some(Search { resources, automaton, owners })
    }

    /// The positions of the resources that an object names, in order.
    fn in_object(&self, object: &Value) -> Vec<usize> {
        let mut named = Vec::new();
        self.in_value("", object, &mut named);
        named.sort_unstable();
        named.dedup();
        named
    }

    fn in_value(&self, key: &str, value: &Value, named: &mut Vec<usize>) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.in_value(key, item, named)),
            Value::Map(map) => {
                let variable = value.get("name").as_str();
                let members =
                    map.iter().filter(|(key, _)| !matches!(*key, "tags" | "tags_all" | "labels" | "description"));
                members.for_each(|(key, member)| {
                    self.in_value(variable.filter(|_| key == "value").unwrap_or(key), member, named)
                });
            }
            // Sensitive values are skipped, because naming their object would reveal the value.
            Value::String(text) => self.in_text(key, text, named),
            _ => {}
        }
    }

    fn in_text(&self, key: &str, text: &str, named: &mut Vec<usize>) {
        let in_word = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        for found in self.automaton.find_overlapping_iter(text) {
            let (before, identifier, after) = (&text[..found.start()], &text[found.range()], &text[found.end()..]);
            if before.ends_with(in_word) || after.starts_with(in_word) {
                continue;
            }
            // An ARN, a host or a generated id is unambiguous. A plain name such as `orders` counts only in a matching
            // context.
            let is_unique =
                identifier.contains([':', '/', '.']) || identifier.bytes().filter(u8::is_ascii_digit).count() >= 5;
            let is_match = |index: &&usize| {
                let resource_type = &self.resources[**index].resource.resource_type;
                is_unique
                    || identifier == text && key_matches_type(key, resource_type)
                    || resource_type.ends_with("_bucket")
                        && ["s3://", "s3a://", "gs://"].iter().any(|scheme| before.ends_with(scheme))
            };
            named.extend(self.owners[found.pattern()].iter().filter(is_match));
        }
    }
}

/// Whether the key suggests the type, as `BUCKET` suggests `aws_s3_bucket`.
fn key_matches_type(key: &str, resource_type: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    let mut words = resource_type.rsplit('_');
    match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
        // These words are too general without the word before them.
        (last @ ("group" | "account" | "instance"), previous) => {
            key.contains(&format!("{previous}{last}")) || last == "instance" && key == last
        }
        ("pool", _) => key.contains("pool"),
        ("network", _) => key.contains("network") && !key.contains("subnetwork"),
        (last, _) => key.contains(last),
    }
}
