//! Validates FlowSchemas and PriorityLevelConfigurations.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::Syntax;

const SUBJECTS: [(&str, &str); 3] = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];
const VERBS: [&str; 10] =
    ["*", "create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
/// The API server chooses all of a flow's queues from one hash.
const MOST_HASH_BITS: f64 = 60.0;

pub fn schema(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    if spec.number("matchingPrecedence").is_some_and(|number| number > 0) {
        let is_exempt = root.text("metadata.name").is_none_or(|name| name == "exempt");
        check.within(&spec.get("matchingPrecedence"), if is_exempt { 1..=10_000 } else { 2..=10_000 });
    }
    if spec.has("distinguisherMethod") {
        check.require(&spec, "distinguisherMethod.type", "");
        check.one_of(&spec.get("distinguisherMethod.type"), &["ByNamespace", "ByUser"]);
    }
}

pub fn rules(check: &mut Check, at: &Cursor) {
    check.require(at, "subjects", "");
    check.at_least_one(at, &["resourceRules", "nonResourceRules"]);
    for subject in at.items("subjects") {
        check.require(&subject, "kind", "");
        check.one_of(&subject.get("kind"), &SUBJECTS.map(|(kind, _)| kind));
        check.at_most_one(&subject, &SUBJECTS.map(|(_, field)| field));
        let Some((kind, field)) = SUBJECTS.into_iter().find(|(kind, _)| subject.text("kind") == Some(kind)) else {
            continue;
        };
        check.require(&subject.get(field), "name", "");
        if kind == "ServiceAccount" {
            check.require(&subject.get(field), "namespace", "");
            check.syntax(&subject.get("serviceAccount.namespace"), Syntax::DnsLabel);
        }
    }
    for rule in at.items("resourceRules") {
        lists(check, &rule, &["verbs", "apiGroups", "resources"]);
        check.wildcard_alone(&rule, "namespaces");
        if !rule.is_true("clusterScope") && !rule.value.get("clusterScope").is_unknown() {
            check.require(&rule, "namespaces", " without `clusterScope`");
        }
    }
    for rule in at.items("nonResourceRules") {
        lists(check, &rule, &["verbs", "nonResourceURLs"]);
        for url in rule.items("nonResourceURLs") {
            check.text(&url, |url| url == "*" || url.starts_with('/'), "a path that begins with `/`");
        }
    }
}

fn lists(check: &mut Check, rule: &Cursor, names: &[&str]) {
    for name in names {
        check.require(rule, name, "");
        check.wildcard_alone(rule, name);
    }
    rule.items("verbs").for_each(|verb| check.one_of(&verb, &VERBS));
}

pub fn priority_level(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    if root.text("metadata.name").is_some_and(|name| name != "exempt") && spec.text("type") == Some("Exempt") {
        check.one_of(&spec.get("type"), &["Limited"]);
    }
    if spec.text("type") == Some("Limited") {
        check.require(&spec, "limited.limitResponse", " with the type `Limited`");
        check.forbid(&spec, "exempt", "with the type `Limited`");
    }
    let response = spec.get("limited.limitResponse");
    match response.text("type") {
        Some("Queue") => check.require(&response, "queuing", " with the type `Queue`"),
        Some("Reject") => check.forbid(&response, "queuing", "with the type `Reject`"),
        _ => {}
    }
    let size = |name, default| response.number_or(name, default).map(|size| if size == 0 { default } else { size });
    let Some((hand @ 1.., queues @ 1..)) = size("queuing.handSize", 8).zip(size("queuing.queues", 64)) else { return };
    if hand > queues {
        check.refuse(
            &response.get("queuing.handSize"),
            "is more than `queues`",
            "Lower `handSize`, which defaults to 8.",
        );
    } else if (queues as f64).log2() * hand as f64 > MOST_HASH_BITS {
        check.refuse(
            &response.get("queuing"),
            format_args!("needs more than {MOST_HASH_BITS} bits of a hash to choose {hand} of {queues} queues"),
            "Lower `queues`, or `handSize`, which defaults to 8.",
        );
    }
    check.within(&response.get("queuing.queues"), 0..=10_000_000);
}
