//! Finds the typing errors that would turn a policy off. No API server checks a team's files. Each error is a clause with no
//! capital and no full stop.

use std::sync::LazyLock;

use regex::Regex;

use super::definition::GROUP;
use crate::config::ShortPolicy;
use crate::kube::schema::{self, Shape, Type};
use crate::kube::syntax::Syntax;
use crate::report::{Effect, Path, code};
use crate::value::Value;

/// `required` is a field of the spec.
pub fn check(object: &Value, required: &str) -> Result<(), String> {
    let root = schema::root(&object.get("apiVersion").to_string(), &object.get("kind").to_string());
    let spec = root.and_then(|root| root.field("spec")?.inner()).ok_or("its `apiVersion` is not that of its kind")?;
    if let Some((key, _)) = object.entries().find(|(key, _)| root.is_some_and(|root| root.field(key).is_none())) {
        return Err(format!("{} is not a field at the top level", code(key)));
    }
    check_fields(object.get("spec"), spec, &Path::dotted("spec"))?;
    match object.at("metadata.name").as_str() {
        _ if object.get("spec").at(required).is_empty() => Err(format!("it has no `spec.{required}`")),
        Some(name) if name.len() <= ShortPolicy::MAX_NAME_BYTES && Syntax::DnsSubdomain.accepts(name) => Ok(()),
        _ => Err(format!("its name is not a DNS subdomain of at most {} characters", ShortPolicy::MAX_NAME_BYTES)),
    }
}

fn check_fields(value: &Value, of: &'static Type, path: &Path) -> Result<(), String> {
    const CHOICES: [(&str, &[&str]); 5] = [
        ("failurePolicy", &["Fail", "Ignore"]),
        ("operations", &["*", "CREATE", "UPDATE", "DELETE", "CONNECT"]),
        ("operator", &["In", "NotIn", "Exists", "DoesNotExist"]),
        ("scope", &["*", "Cluster", "Namespaced"]),
        ("validationActions", &["Deny", "Warn", "Audit"]),
    ];
    let needed =
        ["apiGroups", "apiVersions", "operations", "resources"].into_iter().filter(|key| of.field(key).is_some());
    if let Some(key) = needed.into_iter().find(|key| value.get(key).is_empty()) {
        return Err(format!("an entry of {} has no `{key}`", code(path)));
    }
    for (key, member) in value.entries().filter(|(_, member)| !member.is_null()) {
        let path = path.with(key);
        let field = of.field(key).ok_or_else(|| format!("{} is not a field", code(&path)))?;
        if (field.shape == Shape::List) != matches!(member, Value::List(_)) {
            return Err(format!(
                "{} must {}be a list",
                code(&path),
                if field.shape == Shape::List { "" } else { "not " }
            ));
        }
        if let Some(fault) = member.items().iter().filter_map(Value::as_str).find_map(|it| never_matches(key, it)) {
            return Err(format!("{} has {fault}", code(&path)));
        }
        for item in if field.shape == Shape::List { member.items() } else { std::slice::from_ref(member) } {
            if CHOICES.iter().any(|(own, choices)| *own == key && !choices.contains(&&*item.to_string())) {
                return Err(format!("{} cannot be {}", code(&path), code(item)));
            }
            field.inner().map_or(Ok(()), |inner| check_fields(item, inner, &path))?;
        }
    }
    Ok(())
}

/// The API server accepts these too, and then matches nothing with them.
fn never_matches(list: &str, item: &str) -> Option<String> {
    let advice = match list {
        "apiGroups" if item.contains('/') || item == "v1" => {
            "a group has no version, as in `apps`, or `''` for the core group"
        }
        "resources" if item != item.to_lowercase() || item != "endpoints" && schema::newest_version(item).is_some() => {
            "a resource is plural and in lower case, as in `deployments`"
        }
        _ => return None,
    };
    Some(format!("{}, but {advice}", code(item)))
}

pub fn is_misspelt_kind(object: &Value) -> bool {
    let kind = object.get("kind").as_str().unwrap_or_default();
    let is_of_group = object.get("apiVersion").as_str().is_some_and(|version| version.starts_with(GROUP));
    is_of_group && !kind.starts_with("MutatingAdmissionPolicy") && schema::is_namespaced(GROUP, kind).is_none()
}

/// Checks the texts that an expression compares `kubeplan.effect` with.
pub fn check_effects(expression: &str) -> Result<(), String> {
    static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"kubeplan\.effect *(?:[=!]= *(['"][a-zA-Z -]*['"])|in *\[([a-zA-Z'", -]*)\])"#)
            .expect("the pattern is valid")
    });
    let lists = COMPARED.captures_iter(expression).filter_map(|found| found.get(1).or(found.get(2)));
    let mut texts = lists.flat_map(|list| list.as_str().split(['\'', '"']).skip(1).step_by(2));
    match texts.find(|text| serde_json::from_value::<Effect>((*text).into()).is_err()) {
        Some(text) => Err(format!("names {}, which is not an effect such as `replace` or `delete`", code(text))),
        None => Ok(()),
    }
}
