//! Finds what names a resource. Terraform's own references stop at a module's edge and miss literals, so this goes by
//! the values.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::types::identifiers;
use crate::predict::PredictedChange;
use crate::value::Value;

pub struct Referrer<'a> {
    pub change: &'a PredictedChange,
    /// The apply deletes it for good too.
    pub is_deleted: bool,
}

/// For each of the resources, what names it now and does not stop naming it.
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
        // Where the name becomes unknown, it is that of the resource's replacement.
        let follows = change.edits().iter().any(|edit| {
            edit.after.as_ref().is_some_and(Value::holds_unknown)
                && edit.before.as_ref().is_some_and(|old| !search.in_object(old).is_empty())
        });
        for at in named.into_iter().filter(|at| resources[*at].index != change.index) {
            if is_deleted || follows || still_named.contains(&at) {
                found[at].push(Referrer { change, is_deleted });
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
        for (at, resource) in resources.iter().enumerate() {
            identifiers(resource).for_each(|identifier| owners.entry(identifier).or_default().push(at));
        }
        let (patterns, owners): (Vec<_>, Vec<_>) = owners.into_iter().unzip();
        let automaton = AhoCorasick::new(&patterns).ok().filter(|_| !patterns.is_empty())?;
        Some(Search { resources, automaton, owners })
    }

    /// The positions of the resources that an object names, in order.
    fn in_object(&self, object: &Value) -> Vec<usize> {
        let mut named = Vec::new();
        self.under("", object, &mut named);
        named.sort_unstable();
        named.dedup();
        named
    }

    fn under(&self, key: &str, value: &Value, named: &mut Vec<usize>) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.under(key, item, named)),
            Value::Map(map) => {
                let variable = value.get("name").as_str();
                let members =
                    map.iter().filter(|(key, _)| !matches!(*key, "tags" | "tags_all" | "labels" | "description"));
                members.for_each(|(key, member)| {
                    self.under(variable.filter(|_| key == "value").unwrap_or(key), member, named)
                });
            }
            // A marked value is left out: naming its object would tell what the value is.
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
            // An ARN, a host or a generated id means one thing. A name such as `orders` needs a place that says which.
            let is_unique =
                identifier.contains([':', '/', '.']) || identifier.bytes().filter(u8::is_ascii_digit).count() >= 5;
            let is_meant = |at: &&usize| {
                let resource_type = &self.resources[**at].resource.resource_type;
                is_unique
                    || identifier == text && tells_of(key, resource_type)
                    || resource_type.ends_with("_bucket")
                        && ["s3://", "s3a://", "gs://"].iter().any(|scheme| before.ends_with(scheme))
            };
            named.extend(self.owners[found.pattern()].iter().filter(is_meant));
        }
    }
}

/// As `BUCKET` and `resource_group_name` tell of `aws_s3_bucket` and `azurerm_resource_group`.
fn tells_of(key: &str, resource_type: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    let mut words = resource_type.rsplit('_');
    match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
        // These alone could be anything's.
        (last @ ("group" | "account" | "instance"), previous) => {
            key.contains(&format!("{previous}{last}")) || last == "instance" && key == last
        }
        ("pool", _) => key.contains("pool"),
        ("network", _) => key.contains("network") && !key.contains("subnetwork"),
        (last, _) => key.contains(last),
    }
}
