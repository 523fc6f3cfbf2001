//! Finds what makes Helm refuse a manifest that has rendered, before it sends any of the objects.

use super::super::is_kept;
use super::identity;
use crate::kube::manifest::Document;
use crate::objects::{Doubt, ObjectChange, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, code};
use crate::value::Value;

pub fn all(release: &ObjectChange, old: &[Document<'_>], new: &[Document<'_>]) -> Vec<Problem> {
    let mut problems = Vec::from_iter(own(new).find_map(without_kind));
    let was_there = |body: &Value| old.iter().any(|old| identity(&old.body) == identity(body));
    let bodies = || own(new).map(|document| &document.body);
    let is_crd = |body: &&Value| body.get("kind").as_str() == Some("CustomResourceDefinition");
    let mut new_crds = bodies().filter(is_crd).filter(|crd| !was_there(crd));
    problems
        .extend(new_crds.find_map(|crd| bodies().any(|body| is_defined_by(body, crd)).then(|| used_too_early(crd))));
    let is_new_owner = matches!(release.operation, Operation::Replace { .. })
        && release.is_renamed()
        && !release.setting("take_ownership").is_true();
    let has_same_namespace = release.before().get("namespace") == release.after().get("namespace");
    if is_new_owner && has_same_namespace {
        let mut left_behind = own(old).map(|document| &document.body).filter(|body| is_kept(body));
        problems
            .extend(left_behind.find(|kept| bodies().any(|body| identity(body) == identity(kept))).map(not_adopted));
    }
    problems
}

fn own<'a>(documents: &'a [Document<'a>]) -> impl Iterator<Item = &'a Document<'a>> {
    documents.iter().filter(|document| document.belongs_to_release())
}

fn without_kind(document: &Document<'_>) -> Option<Problem> {
    let key = ["apiVersion", "kind"].into_iter().find(|key| document.body.get(key).is_null())?;
    let description = format!("renders a document without `{key}`, from {}", code(document.source));
    let fix = "Fix that template, or the value that it prints.";
    Some(Problem::new(ProblemKind::Invalid, Path::dotted("chart"), description, fix))
}

fn is_defined_by(object: &Value, crd: &Value) -> bool {
    let group = object.get("apiVersion").as_str().and_then(|version| version.split_once('/')).map(|(group, _)| group);
    object.get("kind") == crd.at("spec.names.kind") && group.is_some() && group == crd.at("spec.group").as_str()
}

fn used_too_early(crd: &Value) -> Problem {
    let description = format!(
        "brings the CRD {} together with an object of its kind. Helm looks up every kind before it creates anything, so this \
         works only if the cluster already has that CRD",
        code(crd.at("metadata.name"))
    );
    let fix =
        "Move the CRD to the chart's `crds/` folder or to a release of its own, or add the object in a later apply.";
    Problem::new(ProblemKind::Invalid, Path::dotted("chart"), description, fix).doubted(Some(Doubt::Possible))
}

fn not_adopted(kept: &Value) -> Problem {
    let description = format!(
        "changes, but {} stays behind under `helm.sh/resource-policy: keep`, and still belongs to the old name",
        code(format_args!("{} {}", kept.get("kind"), kept.at("metadata.name")))
    );
    Problem::new(
        ProblemKind::Invalid,
        Path::dotted("name"),
        description,
        "Keep the name, or set `take_ownership = true`.",
    )
}
