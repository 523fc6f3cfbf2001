//! Judges an upgrade that follows a failed one. The state then holds the values of the last apply that succeeded, beside the
//! manifest, the version and `metadata.values` of the revision that failed.

use crate::objects::{Doubt, ObjectChange, Problem, ProblemKind, Retry};
use crate::report::{Path, code};
use crate::value::Value;

/// How this upgrade compares with the one that failed. `tried` is the failed revision's values, as JSON.
pub fn retry(release: &ObjectChange, tried: Option<&str>, has_same_manifest: bool) -> Retry {
    let Some(tried) = tried.and_then(|text| Value::from_json_document(text).ok()) else { return Retry::Differs };
    let (applied, planned) = (release.before().get("values"), release.after().get("values"));
    let has_same_chart = ["chart", "version"].iter().all(|it| release.before().get(it) == release.after().get(it));
    let has_same_secrets = !planned.holds_sensitive() || applied == planned;
    match () {
        () if has_same_chart && has_same_manifest && are_alike(&tried, planned) && has_same_secrets => Retry::Repeats,
        () if are_alike(&tried, applied) || !has_same_chart => Retry::Differs,
        () if applied == planned => Retry::Undoes,
        () if keeps_changes(&tried, applied, planned) => Retry::Extends,
        () => Retry::Differs,
    }
}

/// The scalars that this upgrade sets or removes under keys which the failed revision left as they were.
pub fn untried_values(release: &ObjectChange, tried: Option<&str>) -> Vec<Value> {
    fn collect(tried: &Value, applied: &Value, planned: &Value, found: &mut Vec<Value>) {
        if applied == planned {
            return;
        }
        for (key, member) in planned.entries() {
            collect(tried.get(key), applied.get(key), member, found);
        }
        for (key, removed) in applied.entries().filter(|(key, _)| planned.get(key).is_null()) {
            if are_alike(tried.get(key), removed) {
                removed.each_leaf(&mut |leaf| found.push(leaf.clone()));
            }
        }
        for (index, item) in planned.items().iter().enumerate() {
            let [tried, applied] = [tried, applied].map(|list| list.items().get(index).unwrap_or(&Value::Null));
            collect(tried, applied, item, found);
        }
        if !planned.is_container() && are_alike(tried, applied) {
            found.push(planned.clone());
        }
    }
    let mut found = Vec::new();
    if let Some(tried) = tried.and_then(|text| Value::from_json_document(text).ok()) {
        collect(&tried, release.before().get("values"), release.after().get("values"), &mut found);
    }
    found
}

/// The provider masks the sensitive values in `tried`, so a masked value counts as equal to any other.
fn are_alike(tried: &Value, other: &Value) -> bool {
    match (tried, other) {
        (Value::Map(_) | Value::Null, Value::Map(_) | Value::Null) => tried
            .entries()
            .chain(other.entries().filter(|(key, _)| tried.get(key).is_null()))
            .all(|(key, _)| are_alike(tried.get(key), other.get(key))),
        (Value::List(tried), Value::List(other)) => {
            tried.len() == other.len() && tried.iter().zip(other).all(|(tried, other)| are_alike(tried, other))
        }
        _ => {
            tried.as_str() == Some("(sensitive value)")
                || tried.scalar_text().is_some() && tried.scalar_text() == other.scalar_text()
        }
    }
}

/// Whether every value that the failed revision changed is planned as that revision had it.
fn keeps_changes(tried: &Value, applied: &Value, planned: &Value) -> bool {
    if tried.as_map().is_none() || applied.as_map().is_none() {
        return are_alike(tried, applied) || are_alike(tried, planned);
    }
    let removed = applied.entries().filter(|(key, _)| tried.get(key).is_null());
    tried.entries().chain(removed).all(|(key, _)| keeps_changes(tried.get(key), applied.get(key), planned.get(key)))
}

pub fn problem(release: &ObjectChange, status: &str, retry: Retry) -> Option<Problem> {
    let name = release.name();
    let (own, namespace) = (name.name.as_deref()?, name.namespace.as_deref().unwrap_or("default"));
    let command = |verb: &str| code(format_args!("helm {verb} {own} --namespace {namespace}"));
    let problem = |description: String, fix: String| {
        Problem::new(ProblemKind::Unfinished, Path::dotted("status"), description, fix)
    };
    if status.starts_with("pending-") {
        let recovery = command(if status == "pending-install" { "uninstall" } else { "rollback" });
        return Some(problem(
            format!("is {}, and Helm starts no upgrade while another operation is in progress", code(status)),
            format!("If nothing is running any more, end that operation with {recovery}, and plan again."),
        ));
    }
    let description = match retry {
        _ if status != "failed" => return None,
        Retry::Repeats => "is `failed`, and this upgrade has the same chart version and values as the one that failed",
        Retry::Extends => "is `failed`, and this upgrade keeps every value that the failed one changed",
        Retry::Undoes | Retry::Differs => return None,
    };
    let fix = format!("See why it failed with {}, and check that this upgrade fixes the cause.", command("history"));
    Some(problem(description.into(), fix).doubted(Some(Doubt::Possible)))
}

/// Provider 3.x plans to keep `metadata` where only the status makes it upgrade, and every upgrade raises the revision.
pub fn stale_revision(planned: &Value) -> Option<Problem> {
    planned.at("metadata.revision").as_i64().map(|_| {
        let description = "is planned to stay the same, but the upgrade increases it";
        let fix = "Apply a second time. The upgrade itself succeeds the first time.";
        Problem::new(ProblemKind::Inconsistent, Path::dotted("metadata.revision"), description, fix)
    })
}
