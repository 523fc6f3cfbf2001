//! Validates a Job, or the Job template in a CronJob.

use super::check::Check;
use super::cursor::Cursor;
use super::workload::selects_template;
use crate::kube::syntax::is_domain_path;
use crate::report::code;

pub fn job(check: &mut Check, root: &Cursor) {
    let is_cron = check.kind == "CronJob";
    let spec = root.get(if is_cron { "spec.jobTemplate.spec" } else { "spec" });
    check.require(&spec, "template.spec", "");
    if !spec.has("template.spec") {
        return;
    }
    let pod = spec.get("template.spec");
    check.require(&pod, "restartPolicy", " in a Job, as `Never` or `OnFailure`");
    check.one_of(&pod.get("restartPolicy"), &["Never", "OnFailure"]);
    if is_cron {
        check.forbid(&spec, "selector", "in a CronJob");
        if spec.is_true("manualSelector") {
            check.forbid(&spec, "manualSelector", "in a CronJob");
        }
    } else if spec.is_true("manualSelector") {
        check.require(&spec, "selector", " with `manualSelector`");
        selects_template(check, &spec, spec.value.at("selector.matchLabels"));
    } else if !spec.value.get("manualSelector").is_unknown() {
        // The state can hold a selector that the API server generated, and that one is valid.
        let mut keys = spec.value.at("selector.matchLabels").entries().map(|(key, _)| key);
        if keys.any(|key| !key.ends_with("controller-uid") && !key.ends_with("job-name")) {
            check.forbid(&spec, "selector", "without `manualSelector: true`");
        }
    }
    if spec.text("managedBy").is_some_and(|manager| !is_domain_path(manager) || manager.len() > 63) {
        let fix = "Use a form such as `kueue.x-k8s.io/multikueue`.";
        check.refuse(&spec.get("managedBy"), "must be a domain followed by a path", fix).since = Some(32);
    }
    indexes(check, &spec);
    if !is_cron && spec.text("completionMode") == Some("Indexed") {
        host_names(check, root, &spec);
    }
    check.at_most_items(&spec, "podFailurePolicy.rules", 20);
    check.at_most_items(&spec, "successPolicy.rules", 20);
    if spec.has("podFailurePolicy") {
        check.one_of(&pod.get("restartPolicy"), &["Never"]);
        check.one_of(&spec.get("podReplacementPolicy"), &["Failed"]);
        spec.items("podFailurePolicy.rules").for_each(|rule| failure_rule(check, &spec, &rule));
    }
}

fn indexes(check: &mut Check, spec: &Cursor) {
    match spec.text_or("completionMode", "NonIndexed") {
        // A Job that sets neither field gets 1 for both. A CronJob's template gets no defaults.
        Some("Indexed") if spec.has("parallelism") || check.kind == "CronJob" => {
            check.require(spec, "completions", " in an `Indexed` Job");
        }
        Some("NonIndexed") => {
            for name in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
                check.forbid(spec, name, "unless `completionMode` is `Indexed`");
            }
        }
        _ => {}
    }
    if spec.has("maxFailedIndexes") {
        check.require(spec, "backoffLimitPerIndex", " with `maxFailedIndexes`");
    }
    let counts = spec.items("successPolicy.rules").collect::<Vec<_>>();
    let counts = counts.iter().map(|rule| rule.get("succeededCount")).chain([spec.get("maxFailedIndexes")]);
    for count in counts {
        if count.number("").zip(spec.number("completions")).is_some_and(|(count, all)| count > all) {
            check.refuse(&count, "is more than `completions`", "Lower the value to at most `completions`.");
        }
    }
    for rule in spec.items("successPolicy.rules") {
        check.at_least_one(&rule, &["succeededCount", "succeededIndexes"]);
        let are_indexes = |text: &str| are_indexes(text, spec.number("completions").unwrap_or(i64::MAX));
        check.text(
            &rule.get("succeededIndexes"),
            are_indexes,
            "indexes in ascending order and below `completions`, such as `0,2-3`",
        );
    }
    if spec.text("completionMode") == Some("Indexed") && spec.number("parallelism").is_some_and(|count| count > 0) {
        check.within(&spec.get("parallelism"), 0..=100_000);
    }
}

fn are_indexes(text: &str, completions: i64) -> bool {
    let interval = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some((first.parse::<i64>().ok()?, last.parse::<i64>().ok()?))
            .filter(|(first, last)| first <= last && *last < completions)
    };
    let intervals: Option<Vec<_>> = text.split(',').map(interval).collect();
    text.is_empty() || intervals.is_some_and(|all| all.is_sorted_by(|a, b| a.1 < b.0))
}

/// Checks that the Job's name and a pod's index fit in a host name, as each pod of an `Indexed` Job needs.
fn host_names(check: &mut Check, root: &Cursor, spec: &Cursor) {
    let Some(last) = spec.number("completions").filter(|count| *count > 0).map(|count| count - 1) else { return };
    let fits = |name: &str| !name.contains('.') && format!("{name}-{last}").len() <= 63;
    check.text(
        &root.get("metadata.name"),
        fits,
        "a name without dots that still fits in 63 characters once a pod's index is appended",
    );
}

fn failure_rule(check: &mut Check, spec: &Cursor, rule: &Cursor) {
    check.exactly_one(rule, &["onExitCodes", "onPodConditions"]);
    if rule.text("action") == Some("FailIndex") {
        check.require(spec, "backoffLimitPerIndex", " with the action `FailIndex`");
    }
    let codes: Vec<i64> = rule.items("onExitCodes.values").filter_map(|code| code.number("")).collect();
    if !codes.is_sorted_by(|a, b| a < b) {
        check.refuse(
            &rule.get("onExitCodes.values"),
            "must be in ascending order, without duplicates",
            "Sort the exit codes, and remove any duplicate.",
        );
    }
    if codes.contains(&0) && rule.text("onExitCodes.operator") == Some("In") {
        check.refuse(
            &rule.get("onExitCodes.values"),
            "cannot hold 0 with the operator `In`",
            "Remove 0 from the list.",
        );
    }
    let name = rule.get("onExitCodes.containerName");
    let mut containers = spec.items("template.spec.containers").chain(spec.items("template.spec.initContainers"));
    let is_other = |container: Cursor| container.text("name").is_some_and(|own| Some(own) != name.text(""));
    if name.has("") && spec.has("template.spec.containers") && containers.all(is_other) {
        check.refuse(
            &name,
            format_args!("names {}, which is not a container of the pod", code(name.value)),
            "Use the name of one of the pod's containers.",
        );
    }
}
