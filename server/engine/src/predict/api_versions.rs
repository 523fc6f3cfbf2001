//! Finds API versions and kinds that the cluster does not serve, because they were removed or are misspelt.

use crate::config::Config;
use crate::diff::DiffedChange;
use crate::kube::api_versions::REMOVED;
use crate::kube::schema;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::{Path, Route, code};

pub fn problem(change: &DiffedChange, api_version: &str, config: &Config) -> Option<Problem> {
    let is_known_to_be_served = change.before().get("apiVersion") == change.after().get("apiVersion")
        && change.before().get("kind") == change.after().get("kind");
    // The other providers have already asked the cluster during the plan.
    if !matches!(change.route, Route::Typed | Route::Kubectl) && !change.provider_facts.is_rendered
        || is_known_to_be_served
        || change.name().group.is_none()
    {
        return None;
    }
    removed(change, api_version, config).or_else(|| misspelt(change, api_version))
}

/// The cluster may be old enough to serve the version, so this is certain only if the team states its Kubernetes
/// version.
fn removed(change: &DiffedChange, api_version: &str, config: &Config) -> Option<Problem> {
    let kind = change.kind();
    let covers_object = |(version, kinds, _): &&(&str, &[&str], u32)| {
        *version == api_version && (kinds.is_empty() || kinds.contains(&kind))
    };
    let (.., since) = REMOVED.iter().find(covers_object)?;
    let fix = match (schema::newest_version(kind), change.route) {
        (None, _) => "Remove the object, because Kubernetes no longer serves this kind in any version.".into(),
        (Some((_, successor)), Route::Typed) => {
            let stem = change.resource.resource_type.trim_end_matches("_v2beta2");
            format!("Use the resource {}.", code(format_args!("{stem}_{}", successor.rsplit('/').next()?)))
        }
        (Some((_, successor)), _) => format!("Use {}, and adapt the object's fields to that version.", code(successor)),
    };
    let description = format!("is {}, which is no longer served", code(api_version));
    let problem = Problem::new(ProblemKind::Invalid, Path::dotted("apiVersion"), description, fix);
    Some(
        Problem { since: Some(*since), ..problem }
            .doubted(config.kubernetes_version.is_none().then_some(Doubt::Possible)),
    )
}

/// A CRD's group must have a dot in its name, so the kinds of a group without one are all known.
fn misspelt(change: &DiffedChange, api_version: &str) -> Option<Problem> {
    let (kind, group) = (change.kind(), change.group());
    let version = api_version.rsplit('/').next()?;
    let has_only_built_in_kinds = !group.contains('.') || schema::is_namespaced(group, kind).is_some();
    let is_prerelease = version.contains("alpha") || version.contains("beta");
    if !has_only_built_in_kinds
        || is_prerelease
        || change.route == Route::Typed
        || schema::exact_root(api_version, kind).is_some()
    {
        return None;
    }
    let (known_kind, served) = schema::newest_version(kind)?;
    let (field, description) = match known_kind == kind {
        true => ("apiVersion", format!("is {}, which has no {known_kind} kind", code(api_version))),
        false => ("kind", format!("is {}, which no API serves", code(kind))),
    };
    let fix = format!("Use `apiVersion: {served}` and `kind: {known_kind}`.");
    Some(Problem::new(ProblemKind::Invalid, Path::dotted(field), description, fix))
}
