//! Compares two roles by what they allow, however their rules are split up, and two bindings by who gets the role.

use std::collections::{BTreeMap, BTreeSet};

use super::{items, keys, line, member};
use crate::report::{OutlineLine, Shown, Sign};

/// A role with more combinations than this is shown as a diff.
const MAX_GRANTS: usize = 20_000;

pub const KEPT: &str = "keeps ";

const RULE_FIELDS: [&str; 5] = ["apiGroups", "nonResourceURLs", "resourceNames", "resources", "verbs"];

/// One verb on one resource. A URL has the group `None`, and `name` is `None` for every object.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Grant {
    group: Option<String>,
    resource: String,
    name: Option<String>,
    verb: String,
}

impl Grant {
    /// Whether `all` has this grant, or a wider one.
    fn is_in(&self, all: &BTreeSet<Grant>) -> bool {
        let or_any = |own: &String| [own.clone(), "*".to_owned()];
        let groups = [self.group.clone(), self.group.as_ref().map(|_| "*".to_owned())];
        // `*/scale` is that subresource of every resource, and `/logs/*` is every URL that starts so.
        let mut resources = or_any(&self.resource).to_vec();
        match &self.group {
            Some(_) => {
                resources.extend(self.resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}")))
            }
            None => {
                let patterns = all.iter().take_while(|it| it.group.is_none()).map(|it| &it.resource);
                let matches =
                    |url: &&String| url.strip_suffix('*').is_some_and(|start| self.resource.starts_with(start));
                resources.extend(patterns.filter(matches).cloned());
            }
        }
        groups.iter().any(|group| {
            resources.iter().any(|resource| {
                [&self.name, &None].into_iter().any(|name| {
                    let with =
                        |verb| Grant { group: group.clone(), resource: resource.clone(), name: name.clone(), verb };
                    or_any(&self.verb).into_iter().any(|verb| all.contains(&with(verb)))
                })
            })
        })
    }
}

/// `None` if a rule has a field that rules do not have, which a diff would show.
fn grants(role: &Shown) -> Option<BTreeSet<Grant>> {
    let mut all = BTreeSet::new();
    for rule in items(member(role, "rules")) {
        let is_list = |key: &str| RULE_FIELDS.contains(&key) && matches!(member(rule, key), Shown::List(_));
        let texts = |field| items(member(rule, field)).iter().map(Shown::to_string).collect::<Vec<_>>();
        let (groups, resources, names, verbs) =
            (texts("apiGroups"), texts("resources"), texts("resourceNames"), texts("verbs"));
        let count = [&groups, &resources, &names, &verbs]
            .iter()
            .fold(1, |count: usize, it| count.saturating_mul(it.len().max(1)));
        if !keys(rule).all(is_list) || count.saturating_add(all.len()) > MAX_GRANTS {
            return None;
        }
        let names: Vec<Option<String>> =
            if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() };
        let of_groups = groups.iter().flat_map(|group| resources.iter().map(|it| (Some(group.clone()), it.clone())));
        for (group, resource) in of_groups.chain(texts("nonResourceURLs").into_iter().map(|url| (None, url))) {
            for (name, verb) in names.iter().flat_map(|name| verbs.iter().map(move |verb| (name, verb))) {
                all.insert(Grant {
                    group: group.clone(),
                    resource: resource.clone(),
                    name: name.clone(),
                    verb: verb.clone(),
                });
            }
        }
    }
    Some(all)
}

pub fn of_role(before: &Shown, after: &Shown) -> Option<Vec<OutlineLine>> {
    let (old, new) = (grants(before)?, grants(after)?);
    let lines = |sign, own: &BTreeSet<Grant>, other| {
        describe(own.iter().filter(|grant| !grant.is_in(other))).into_iter().map(move |text| line(sign, text))
    };
    // A wildcard that goes seems to leave nothing, unless what stays of it is named.
    let lost: BTreeSet<Grant> = old.iter().filter(|grant| !grant.is_in(&new)).cloned().collect();
    let kept = describe(new.iter().filter(|grant| grant.is_in(&lost)))
        .into_iter()
        .map(|text| line(Sign::Changed, format!("{KEPT}{text}")));
    Some(lines(Sign::Removed, &old, &new).chain(lines(Sign::Added, &new, &old)).chain(kept).collect())
}

/// Such as `deployments.apps, pods: get, list`. Resources that have the same verbs and names share a line.
fn describe<'g>(grants: impl Iterator<Item = &'g Grant>) -> Vec<String> {
    let mut verbs: BTreeMap<(String, &Option<String>), Vec<&str>> = BTreeMap::new();
    for Grant { group, resource, name, verb } in grants {
        let (plural, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
        let target = match group.as_deref() {
            None => format!("the URL {resource}"),
            Some("") => resource.clone(),
            Some(group) => format!("{plural}.{group}{subresource}"),
        };
        verbs.entry((target, name)).or_default().push(verb);
    }
    let mut names: BTreeMap<(Vec<&str>, String, bool), Vec<&str>> = BTreeMap::new();
    for ((target, name), verbs) in verbs {
        names.entry((verbs, target, name.is_some())).or_default().extend(name.as_deref());
    }
    let mut targets: BTreeMap<(Vec<&str>, Vec<&str>), Vec<String>> = BTreeMap::new();
    for ((verbs, target, _), names) in names {
        targets.entry((verbs, names)).or_default().push(target);
    }
    let text = |((verbs, names), targets): ((Vec<&str>, Vec<&str>), Vec<String>)| {
        let named = if names.is_empty() { String::new() } else { format!(" named {}", names.join(", ")) };
        format!(
            "{}{named}: {}",
            targets.join(", "),
            if verbs == ["*"] { "every verb".into() } else { verbs.join(", ") }
        )
    };
    targets.into_iter().map(text).collect()
}

/// Such as `ServiceAccount shop/web`. `namespace` is the binding's own, if the binding may not state it.
pub fn subjects(binding: &Shown, namespace: Option<&str>) -> BTreeSet<String> {
    let subject = |subject: &Shown| {
        let (kind, name) = (member(subject, "kind").to_string(), member(subject, "name"));
        let stated = subject.get("namespace").or(member(binding, "metadata").get("namespace"));
        match stated.map(Shown::to_string).or(namespace.map(str::to_owned)) {
            Some(namespace) if kind == "ServiceAccount" => format!("{kind} {namespace}/{name}"),
            _ => format!("{kind} {name}"),
        }
    };
    items(member(binding, "subjects")).iter().map(subject).collect()
}

pub fn of_binding(before: &Shown, after: &Shown) -> Vec<OutlineLine> {
    let held = |binding: &Shown| -> BTreeSet<String> {
        let role = member(binding, "roleRef");
        subjects(binding, None)
            .iter()
            .map(|it| format!("{it}: {} {}", member(role, "kind"), member(role, "name")))
            .collect()
    };
    let (old, new) = (held(before), held(after));
    old.difference(&new)
        .map(|text| line(Sign::Removed, text))
        .chain(new.difference(&old).map(|text| line(Sign::Added, text)))
        .collect()
}
