//! Tolerations, affinities and spread constraints.

use super::at::At;
use super::check::Check;
use super::metadata;
use super::syntax::Syntax;

pub fn toleration(check: &mut Check, at: &At) {
    match at.text_or("operator", "Equal") {
        Some("Exists") => check.forbid(at, "value", "with the operator `Exists`"),
        Some("Equal") => {
            check.require(at, "key", ", unless the operator is `Exists`");
            check.syntax(&at.get("value"), Syntax::LabelValue);
        }
        _ => {}
    }
    if at.text_or("effect", "").is_some_and(|effect| effect != "NoExecute") {
        check.forbid(at, "tolerationSeconds", "unless the effect is `NoExecute`");
    }
}

pub fn node_selector_term(check: &mut Check, at: &At) {
    for requirement in at.items("matchExpressions") {
        check.require(&requirement, "key", "");
        check.require(&requirement, "operator", "");
        check.syntax(&requirement.get("key"), Syntax::QualifiedName);
        metadata::values_fit_operator(check, &requirement);
        let values = requirement.get("values");
        if matches!(requirement.text("operator"), Some("Gt" | "Lt"))
            && !values.value.is_unknown()
            && values.value.items().len() != 1
        {
            check.refuse(&values, "must hold one value with `Gt` and `Lt`", "Give exactly one.");
        }
        let before = check.found.len();
        if at.field_name() != "preference" {
            values.items("").for_each(|value| check.syntax(&value, Syntax::LabelValue));
        }
        check.found[before..].iter_mut().for_each(|objection| objection.since = Some(33));
    }
    for requirement in at.items("matchFields") {
        check.one_of(&requirement.get("key"), &["metadata.name"]);
        check.one_of(&requirement.get("operator"), &["In", "NotIn"]);
        check.require(&requirement, "values", "");
    }
}

/// An affinity term or a spread constraint.
pub fn label_keys(check: &mut Check, at: &At) {
    at.items("matchLabelKeys")
        .chain(at.items("mismatchLabelKeys"))
        .for_each(|key| check.syntax(&key, Syntax::QualifiedName));
    if at.lacks("labelSelector") {
        check.forbid(at, "matchLabelKeys", "without `labelSelector`");
        check.forbid(at, "mismatchLabelKeys", "without `labelSelector`");
    }
}
