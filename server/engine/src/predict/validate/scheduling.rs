//! Validates tolerations, affinities, topology spread constraints and a Node's spec.

use super::check::Check;
use super::cursor::Cursor;
use super::metadata;
use crate::kube::syntax::Syntax;

pub fn toleration(check: &mut Check, at: &Cursor) {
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

pub fn node_selector_term(check: &mut Check, at: &Cursor) {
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
            check.refuse(
                &values,
                "must hold exactly one value when the operator is `Gt` or `Lt`",
                "Give exactly one value.",
            );
        }
        if at.field_name() != "preference" {
            check.since(33, |check| values.items("").for_each(|value| check.syntax(&value, Syntax::LabelValue)));
        }
    }
    for requirement in at.items("matchFields") {
        check.one_of(&requirement.get("key"), &["metadata.name"]);
        check.one_of(&requirement.get("operator"), &["In", "NotIn"]);
        check.require(&requirement, "values", "");
        check.at_most_items(&requirement, "values", 1);
        requirement.items("values").for_each(|name| check.syntax(&name, Syntax::DnsSubdomain));
    }
}

/// Checks the label keys of an affinity term or a topology spread constraint.
pub fn label_keys(check: &mut Check, at: &Cursor) {
    at.items("matchLabelKeys")
        .chain(at.items("mismatchLabelKeys"))
        .for_each(|key| check.syntax(&key, Syntax::QualifiedName));
    for key in at
        .items("matchLabelKeys")
        .filter(|key| at.items("mismatchLabelKeys").any(|it| key.has("") && it.text("") == key.text("")))
    {
        check.refuse(&key, "is also in `mismatchLabelKeys`", "Keep the key in only one of the two lists.").since =
            Some(31);
    }
    if at.lacks("labelSelector") {
        check.forbid(at, "matchLabelKeys", "without `labelSelector`");
        check.forbid(at, "mismatchLabelKeys", "without `labelSelector`");
    }
}

pub fn runtime_class(check: &mut Check, at: &Cursor) {
    metadata::labels(check, at, "nodeSelector");
    check.unique_by(at.items("tolerations"), &[("key", ""), ("operator", ""), ("value", ""), ("effect", "")]);
}

pub fn node(check: &mut Check, at: &Cursor) {
    check.unique_by(at.items("taints"), &[("key", ""), ("effect", "")]);
    // Where the two disagree, the server keeps only the older field.
    if at.lacks("podCIDR") {
        at.items("podCIDRs").for_each(|range| check.syntax(&range, Syntax::Cidr));
        super::service::one_of_each_family(check, at, "podCIDRs");
    }
}
