//! A Job, or the template of one in a CronJob.

use super::at::At;
use super::check::Check;
use super::workload::selects_template;
use crate::report::code;

pub fn job(check: &mut Check, root: &At) {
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
        // A selector that the server made, and the state holds, is no fault.
        let mut keys = spec.value.at("selector.matchLabels").entries().map(|(key, _)| key);
        if keys.any(|key| !key.ends_with("controller-uid") && !key.ends_with("job-name")) {
            check.forbid(&spec, "selector", "without `manualSelector: true`");
        }
    }
    if spec.text("managedBy").is_some_and(|manager| !manager.contains('/')) {
        let fix = "Use a form such as `kueue.x-k8s.io/multikueue`.";
        check.refuse(&spec.get("managedBy"), "must be a path under a domain", fix).since = Some(32);
    }
    indexes(check, &spec);
    if spec.has("podFailurePolicy") {
        check.one_of(&pod.get("restartPolicy"), &["Never"]);
        check.one_of(&spec.get("podReplacementPolicy"), &["Failed"]);
        spec.items("podFailurePolicy.rules").for_each(|rule| failure_rule(check, &spec, &rule));
    }
}

fn indexes(check: &mut Check, spec: &At) {
    match spec.text_or("completionMode", "NonIndexed") {
        // With neither, a Job's are both 1. A CronJob's template gets no defaults.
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
            check.refuse(&count, "is more than `completions`", "Lower it.");
        }
    }
    spec.items("successPolicy.rules")
        .for_each(|rule| check.at_least_one(&rule, &["succeededCount", "succeededIndexes"]));
}

fn failure_rule(check: &mut Check, spec: &At, rule: &At) {
    check.exactly_one(rule, &["onExitCodes", "onPodConditions"]);
    if rule.text("action") == Some("FailIndex") {
        check.require(spec, "backoffLimitPerIndex", " with the action `FailIndex`");
    }
    let codes: Vec<i64> = rule.items("onExitCodes.values").filter_map(|code| code.number("")).collect();
    if !codes.is_sorted_by(|a, b| a < b) {
        check.refuse(&rule.get("onExitCodes.values"), "must be in rising order, without repeats", "Sort them.");
    }
    if codes.contains(&0) && rule.text("onExitCodes.operator") == Some("In") {
        check.refuse(&rule.get("onExitCodes.values"), "cannot hold 0 with the operator `In`", "Remove it.");
    }
    let name = rule.get("onExitCodes.containerName");
    let mut containers = spec.items("template.spec.containers").chain(spec.items("template.spec.initContainers"));
    let is_other = |container: At| container.text("name").is_some_and(|own| Some(own) != name.text(""));
    if name.has("") && spec.has("template.spec.containers") && containers.all(is_other) {
        check.refuse(
            &name,
            format_args!("names {}, which is no container of the pod", code(name.value)),
            "Correct it.",
        );
    }
}
