//! `provider-inconsistency`: the provider ends the apply with an error because the result differs from its plan. The
//! finding offers the `computed_fields` list that avoids the error.

use foldhash::HashSet;

use crate::kube::schema::{self, Field, Shape};
use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Path, Route, Severity, Step, code};
use crate::rules::support::{hcl, refusal};
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;
use crate::value::find;

pub static RULE: Rule = Rule {
    id: "provider-inconsistency",
    severity: Severity::Danger,
    checklist: false,
    summary: "The apply ends with \"Provider produced inconsistent result\" after a `kubernetes_manifest` change, or \
              the upgrade of a failed `helm_release`, has reached the cluster. A value that is not known yet may also \
              end the apply with \"inconsistent final plan\".",
    why: "The provider requires the API server to return exactly the object that was planned. But the API server \
          normalises quantities, drops zero values, and fills in defaults and derived fields. The apply then stops \
          after the change is made, and Terraform marks a newly created object as tainted.",
    remedy: "Write the field as the API server stores it, or list the changed block that contains the field in \
             `computed_fields`.",
    acceptable: "When you can apply twice. After an update, the second apply usually succeeds if the API server only \
                 filled in a field.",
    check,
};

const COMPUTED_BY_DEFAULT: [&str; 2] = ["metadata.annotations", "metadata.labels"];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    // A release that already fails at one of its objects never reaches the provider's consistency check.
    let failing = context.acted_on().filter(|change| change.effect == Effect::Fails);
    let failed: HashSet<&str> = failing.map(|change| change.resource.address.as_str()).collect();
    let not_failed = context.acted_on().filter(|change| !failed.contains(change.resource.address.as_str()));
    not_failed
        .flat_map(|change| inconsistent_final_plan(change).into_iter().chain(inconsistent_result(change)))
        .collect()
}

fn inconsistent_final_plan(change: &PredictedChange) -> Option<RawFinding> {
    let problem = change.problems.iter().find(|problem| problem.kind == ProblemKind::Replanned)?;
    let message = format!(
        "{} may fail at apply. {}. If the final value differs, Terraform stops with \"inconsistent final plan\" and \
         leaves the object as it is.",
        change.label(),
        refusal::describe(problem),
    );
    Some(RawFinding::new(change, message, &problem.fix).at(problem.path.clone()).severity(Severity::Warning))
}

fn inconsistent_result(change: &PredictedChange) -> Option<RawFinding> {
    let mut found: Vec<&Problem> =
        change.problems.iter().filter(|problem| problem.kind == ProblemKind::Inconsistent).collect();
    found.sort_by_key(|problem| problem.doubt.is_some());
    let (first, others) = found.split_first()?;
    let verb = if first.doubt.is_none() { "will" } else { "may" };
    let more = match others {
        [] => String::new(),
        _ => format!(" The API server also changes {}.", listed(others.iter().map(|problem| code(&problem.path)))),
    };
    let message = format!(
        "{} {verb} fail at apply, after the change has reached the cluster. {}. The provider reports the difference as \
         an inconsistent result.{more}",
        change.label(),
        refusal::describe(first),
    );
    if change.route == Route::HelmRelease {
        return Some(RawFinding::new(change, message, &first.fix).at(first.path.clone()).fails(true));
    }
    let computed_fields: Vec<String> = match change.setting("computed_fields") {
        Value::Null => COMPUTED_BY_DEFAULT.map(String::from).into(),
        fields => fields.items().iter().map(Value::to_string).collect(),
    };
    let mut missing: Vec<String> = found
        .iter()
        .filter_map(|problem| computed_field_for(change, &problem.path))
        .filter(|field| !computed_fields.contains(field))
        .collect();
    missing.sort();
    missing.dedup();
    let is_avoidable = |problem: &&Problem| computed_field_for(change, &problem.path).is_some();
    let unavoidable: Vec<String> =
        found.iter().filter(|problem| !is_avoidable(problem)).map(|problem| code(&problem.path)).collect();
    let mut remedy = match (first.fix.as_str(), missing.is_empty()) {
        (fix, true) => {
            format!("{fix} `computed_fields` takes effect only where the manifest changes, so expect to apply twice.")
        }
        ("", false) => "Set `computed_fields` as shown below.".into(),
        (fix, false) => format!("{fix} Or set `computed_fields` as shown below."),
    };
    if !missing.is_empty() && !unavoidable.is_empty() {
        remedy += &format!(" `computed_fields` cannot cover {}, so expect to apply twice.", listed(unavoidable));
    }
    let mut finding = RawFinding::new(change, message, remedy.trim())
        .at(first.path.clone())
        .severity(refusal::severity(first, Severity::Danger));
    if !missing.is_empty() {
        let lines: Vec<String> =
            computed_fields.iter().chain(&missing).map(|field| format!("  {},\n", hcl::quoted(field))).collect();
        finding = finding.snippet(format!("computed_fields = [\n{}]", lines.concat()));
    }
    Some(if first.doubt.is_none() { finding.fails(true) } else { finding })
}

/// The entry for `computed_fields` that covers the path. In an update, the provider treats a computed field as unknown
/// only if the manifest changes it, so this is the nearest enclosing field that changes.
fn computed_field_for(change: &PredictedChange, path: &Path) -> Option<String> {
    let mut path = up_to_map(change, path);
    if let Some(old) = change.old.as_ref().filter(|_| change.operation == Operation::Update) {
        let is_new = |path: &Path| {
            let wanted = find(change.after(), path);
            wanted.is_some_and(|value| !value.is_null()) && wanted != find(&old.declared, path)
        };
        while !path.is_empty() && !is_new(&path) {
            path.0.pop();
        }
    }
    (!path.is_empty()).then(|| path.to_string())
}

/// A map is listed whole: once one of its keys is listed, the provider never sends a new value for that key.
fn up_to_map(change: &PredictedChange, path: &Path) -> Path {
    let mut owner = change.after().get("apiVersion").as_str().and_then(|version| schema::root(version, change.kind()));
    let is_map = |step: &Step| {
        let Some(name) = step.as_field() else { return false };
        let field = owner.and_then(|owner| owner.field(name));
        owner = field.and_then(Field::inner);
        field.map_or(["annotations", "labels"].contains(&name), |field| field.shape == Shape::Map)
    };
    let end = path.0.iter().position(is_map).map_or(path.0.len(), |at| at + 1);
    Path(path.0[..end].to_vec())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn limited(memory: &str) -> String {
        deployment("web", &format!("resources: {{limits: {{memory: {memory}}}}}"), "")
    }

    #[test]
    fn a_respelled_quantity_fails_after_it_has_reached_the_cluster() {
        let plan = TestPlan::new().update_manifest(&limited("1Gi"), &limited("2048Mi"));
        let finding = plan.fires(RULE, Danger, "rewrites as `2Gi`");
        assert!(finding.remedy.contains("computed_fields"));
        assert!(finding.snippet.unwrap().contains("\"spec.template.spec.containers[0].resources.limits\",\n"));
        let change = &plan.review().changes[0];
        assert_eq!((change.effect, change.reaches_cluster), (Effect::Fails, true));
    }

    #[test]
    fn a_canonical_quantity_a_computed_field_and_other_routes_pass() {
        TestPlan::new().update_manifest(&limited("1Gi"), &limited("2049Mi")).quiet(RULE);
        TestPlan::new().update(&limited("1Gi"), &limited("2048Mi")).quiet(RULE);
        let computed = json!({"spec": {"template": {"spec": {"containers": [{"resources": {"limits": true}}]}}}});
        let plan = TestPlan::new().update_manifest(&limited("1Gi"), &limited("2048Mi"));
        plan.with("change/after_unknown", json!({"object": computed})).quiet(RULE);
    }

    #[test]
    fn a_default_under_a_new_block_and_a_dropped_zero_fail() {
        let added =
            |container| TestPlan::new().update_manifest(&deployment("web", "", ""), &deployment("web", container, ""));
        let finding = added("livenessProbe: {tcpSocket: {port: 80}}").fires(RULE, Danger, "the server fills it in");
        // Listing the defaults themselves does not help.
        assert!(finding.snippet.unwrap().ends_with("containers[0].livenessProbe\",\n]"));
        added("tty: false").fires(RULE, Danger, "zero value");
        added("tty: true").quiet(RULE);
    }

    #[test]
    fn an_unknown_value_over_a_planned_one_may_fail() {
        let settings = object("v1/ConfigMap", "a", "data: {prefix: old}");
        let unknown = json!({"data": {"prefix": true}});
        let plan = TestPlan::new().update_manifest(&settings, &settings);
        let stale = plan.clone().with("change/after_unknown", json!({"manifest": unknown}));
        stale.fires(RULE, Warning, "inconsistent final plan");
        assert_eq!(stale.review().changes[0].effect, Effect::Update);
        plan.with("change/after_unknown", json!({"manifest": unknown, "object": unknown})).quiet(RULE);
    }
}
