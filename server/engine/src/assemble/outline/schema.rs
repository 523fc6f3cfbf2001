//! Compares two CRDs by their versions, and by the fields that each version gains, loses or restricts.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{ABSENT, items, keys, line, member};
use crate::report::{OutlineLine, Shown, Sign, counted};

/// A field that is removed or tightened in up to this many places gets a line for each.
const MAX_NAMED_LOSSES: usize = 5;

const UPPER_BOUNDS: [&str; 4] = ["maxItems", "maxLength", "maxProperties", "maximum"];
const LOWER_BOUNDS: [&str; 4] = ["minItems", "minLength", "minProperties", "minimum"];

/// Keywords that let more through when they are true.
const ALLOWANCES: [&str; 3] = ["nullable", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"];

/// Keywords that only ever refuse values.
const RESTRICTIONS: [&str; 8] = ["allOf", "anyOf", "format", "multipleOf", "not", "oneOf", "pattern", "type"];

pub fn of_crd(before: &Shown, after: &Shown) -> Vec<OutlineLine> {
    let versions = |crd| items(member(member(crd, "spec"), "versions"));
    let named = |crd, version: &Shown| versions(crd).iter().find(|own| own.get("name") == version.get("name"));
    let whole = |crd: &Shown, version: &Shown| {
        let (spec, fields) = (member(crd, "spec"), counted(count_fields(schema_of(version)), "field"));
        format!(
            "{} {} ({}), with {fields}",
            member(member(spec, "names"), "kind"),
            member(version, "name"),
            member(spec, "scope")
        )
    };
    let removed = versions(before).iter().filter(|old| named(after, old).is_none());
    let mut lines: Vec<OutlineLine> = removed.map(|old| line(Sign::Removed, whole(before, old))).collect();
    for new in versions(after) {
        let Some(old) = named(before, new) else {
            lines.push(line(Sign::Added, whole(after, new)));
            continue;
        };
        let name = member(new, "name");
        for key in all_keys(old, new).into_iter().filter(|key| *key != "schema" && old.get(key) != new.get(key)) {
            lines.push(match (key, member(new, key)) {
                ("served", Shown::Bool(false)) => line(Sign::Removed, format!("{name} is no longer served")),
                (_, Shown::List(_) | Shown::Map(_)) => line(Sign::Changed, format!("{name}: its {key} change")),
                (_, value) => line(Sign::Changed, format!("{name} {}", edit(key, member(old, key), value))),
            });
        }
        let mut walk = Walk::default();
        walk.node(schema_of(old), schema_of(new));
        let prefix = if versions(after).len() > 1 { format!("{name} ") } else { String::new() };
        lines.extend(walk.lines(&prefix));
    }
    lines
}

fn schema_of(version: &Shown) -> &Shown {
    member(member(version, "schema"), "openAPIV3Schema")
}

fn all_keys<'a>(old: &'a Shown, new: &'a Shown) -> BTreeSet<&'a str> {
    keys(old).chain(keys(new)).collect()
}

fn count_fields(schema: &Shown) -> usize {
    let properties = member(schema, "properties");
    let below = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    keys(properties).map(|name| 1 + count_fields(member(properties, name))).chain(below.map(count_fields)).sum()
}

/// Spells the keyword as the CRD's YAML does, so that a reader can search for it there.
fn edit(keyword: &str, old: &Shown, new: &Shown) -> String {
    match (old, new) {
        (Shown::Null, _) => format!("has {keyword}: {new}"),
        (_, Shown::Null) => format!("has no {keyword} (was {old})"),
        _ => format!("has {keyword}: {new} (was {old})"),
    }
}

#[derive(Default)]
struct Walk {
    path: Vec<String>,
    /// Each difference, with the path of its field and what to say after the path.
    found: Vec<(Sign, Vec<String>, String)>,
}

impl Walk {
    fn note(&mut self, sign: Sign, field: Option<&str>, text: String) {
        self.found.push((sign, self.path.iter().cloned().chain(field.map(str::to_owned)).collect(), text));
    }

    fn below(&mut self, step: &str, old: &Shown, new: &Shown) {
        self.path.push(step.to_owned());
        self.node(old, new);
        self.path.pop();
    }

    fn node(&mut self, old: &Shown, new: &Shown) {
        for keyword in all_keys(old, new) {
            let (before, after) = (member(old, keyword), member(new, keyword));
            let are_schemas = matches!((before, after), (Shown::Map(_), Shown::Map(_)));
            match keyword {
                _ if before == after => {}
                "description" => {}
                "properties" => self.properties(before, after),
                "items" if are_schemas => self.below("[]", before, after),
                "additionalProperties" if are_schemas => self.below("*", before, after),
                "required" => {
                    self.each_only_in(after, before, |walk, name| {
                        walk.note(Sign::Tightened, Some(&name.to_string()), ": required".into())
                    });
                    let is_kept = |name: &Shown| member(new, "properties").get(&name.to_string()).is_some();
                    self.each_only_in(before, after, |walk, name| {
                        if is_kept(name) {
                            walk.note(Sign::Changed, Some(&name.to_string()), ": no longer required".into());
                        }
                    });
                }
                "enum" if *before != ABSENT && *after != ABSENT => {
                    self.each_only_in(before, after, |walk, value| {
                        walk.note(Sign::Tightened, None, format!(": no longer takes {value}"))
                    });
                    self.each_only_in(after, before, |walk, value| {
                        walk.note(Sign::Changed, None, format!(": also takes {value}"))
                    });
                }
                "x-kubernetes-validations" => {
                    let rules = |list| Shown::List(items(list).iter().map(|it| member(it, "rule").clone()).collect());
                    let (before, after) = (rules(before), rules(after));
                    self.each_only_in(&after, &before, |walk, rule| {
                        walk.note(Sign::Tightened, None, format!(": must satisfy {rule}"))
                    });
                    self.each_only_in(&before, &after, |walk, rule| {
                        walk.note(Sign::Changed, None, format!(": need not satisfy {rule}"))
                    });
                }
                // That is the default.
                "x-kubernetes-list-type"
                    if [before, after].iter().all(|it| ["null", "atomic"].contains(&&*it.to_string())) => {}
                _ => {
                    let sign = if is_tightened(keyword, before, after) { Sign::Tightened } else { Sign::Changed };
                    self.note(sign, None, format!(" {}", edit(keyword, before, after)));
                }
            }
        }
    }

    fn each_only_in(&mut self, own: &Shown, other: &Shown, mut visit: impl FnMut(&mut Self, &Shown)) {
        let other: foldhash::HashSet<String> = items(other).iter().map(Shown::to_string).collect();
        items(own).iter().filter(|item| !other.contains(&item.to_string())).for_each(|item| visit(self, item));
    }

    fn properties(&mut self, old: &Shown, new: &Shown) {
        for name in all_keys(old, new) {
            match (old.get(name), new.get(name)) {
                (Some(old), Some(new)) => self.below(name, old, new),
                (None, Some(new)) => {
                    let mut facts: Vec<String> = new.get("type").iter().map(|it| it.to_string()).collect();
                    facts.extend(
                        Some(count_fields(new)).filter(|count| *count > 0).map(|count| counted(count, "field")),
                    );
                    facts.extend(new.get("default").map(|default| format!("default {default}")));
                    self.note(
                        Sign::Added,
                        Some(name),
                        if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) },
                    );
                }
                _ => self.note(Sign::Removed, Some(name), String::new()),
            }
        }
    }

    /// A type that a schema embeds in many places changes in all of them, and gets one line.
    fn lines(self, prefix: &str) -> Vec<OutlineLine> {
        let (mut groups, mut places) = (Vec::<(usize, usize)>::new(), HashMap::default());
        let mut counts: HashMap<_, usize> = HashMap::default();
        for (sign, path, text) in &self.found {
            *counts.entry((sign, &path[path.len().saturating_sub(2)..], text)).or_default() += 1;
        }
        for (at, (sign, path, text)) in self.found.iter().enumerate() {
            let alike = (sign, &path[path.len().saturating_sub(2)..], text);
            let is_named_alone = *sign <= Sign::Tightened && counts[&alike] <= MAX_NAMED_LOSSES;
            let group = *places.entry((alike, is_named_alone.then_some(at))).or_insert(groups.len());
            match groups.get_mut(group) {
                Some((shortest, count)) => {
                    (*shortest, *count) =
                        (if path.len() < self.found[*shortest].1.len() { at } else { *shortest }, *count + 1)
                }
                None => groups.push((at, 1)),
            }
        }
        let describe = |(at, count): (usize, usize)| {
            let (sign, path, text) = &self.found[at];
            let field = if path.is_empty() { "the object".into() } else { path.join(".").replace(".[]", "[]") };
            let others =
                if count > 1 { format!(", and in {}", counted(count - 1, "other place")) } else { String::new() };
            line(*sign, format!("{prefix}{field}{text}{others}"))
        };
        groups.into_iter().map(describe).collect()
    }
}

fn is_tightened(keyword: &str, old: &Shown, new: &Shown) -> bool {
    let number = |value: &Shown| if let Shown::Number(number) = value { number.as_f64() } else { None };
    match keyword {
        _ if UPPER_BOUNDS.contains(&keyword) => number(new).is_some_and(|new| number(old).is_none_or(|old| new < old)),
        _ if LOWER_BOUNDS.contains(&keyword) => number(new).is_some_and(|new| number(old).is_none_or(|old| new > old)),
        _ if ALLOWANCES.contains(&keyword) => *old == Shown::Bool(true),
        "x-kubernetes-list-type" => ["set", "map"].contains(&&*new.to_string()),
        _ => (keyword == "enum" || RESTRICTIONS.contains(&keyword)) && *new != ABSENT,
    }
}
