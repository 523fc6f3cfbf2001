//! Generates `constraints.tsv`. It sends invalid values for each field, and reads the field's constraints from the
//! server's error messages.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::explore::Trial;
use super::row;
use crate::api::Answer;
use crate::openapi::{Shape, list, text};

/// A phrase in an error message, and the constraint that it shows.
const SYNTAXES: [(&str, &str); 15] = [
    ("RFC 1123 label", "dns-label"),
    ("RFC 1123 subdomain", "dns-subdomain"),
    ("DNS-1035 label", "dns-1035-label"),
    ("a qualified name must", "qualified-name"),
    ("name part must consist", "qualified-name"),
    ("a valid label must", "label-value"),
    ("a valid config key", "config-key"),
    ("only alpha-numeric characters (a-z, 0-9), and hyphens", "port-name"),
    ("valid IP address", "ip"),
    ("valid CIDR", "cidr"),
    ("must not contain '..'", "no-backsteps"),
    ("must be a relative path", "relative-path"),
    ("may not contain '/'", "path-segment"),
    ("a valid HTTP header", "http-header"),
    ("a valid percent string", "percent"),
];
/// Constraints that are looser than their error messages say, so the engine checks them by hand or not at all. Each row
/// has the type, the field and the start of the constraint's name.
const OVERSTATED: &[(&str, &str, &str)] = &[
    // The syntax holds for a part of the value, for its lower-case form, or for all but a few values.
    ("AzureDiskVolumeSource", "diskURI", "one-of"),
    ("CSINodeDriver", "name", "dns"),
    ("CSIPersistentVolumeSource", "driver", "dns"),
    ("CSIVolumeSource", "driver", "dns"),
    ("CustomResourceDefinitionNames", "kind", "dns"),
    ("CustomResourceDefinitionNames", "listKind", "dns"),
    ("IngressRule", "host", "dns"),
    ("IngressTLS", "hosts", "dns"),
    ("PodDNSConfig", "searches", "dns"),
    ("ResourceFieldSelector", "resource", "one-of"),
    ("ServiceReference", "path", "dns"),
    ("ServiceSpec", "clusterIP", "ip"),
    ("ServiceSpec", "clusterIPs", "ip"),
    // It depends on another field, or on a feature gate.
    ("CustomResourceDefinitionVersion", "storage", "required"),
    ("Endpoint", "addresses", "ip"),
    ("LimitResponse", "queuing", "required"),
    ("NodeSelectorRequirement", "values", "label-value"),
    ("PodSecurityContext", "seLinuxChangePolicy", "one-of"),
    ("PodSpec", "restartPolicy", "required"),
    ("PolicyRule", "apiGroups", "required"),
    ("PolicyRule", "resources", "required"),
    ("PriorityLevelConfigurationSpec", "limited", "required"),
    ("RoleRef", "kind", "one-of"),
    ("ScopedResourceSelectorRequirement", "values", "required"),
    ("Subject", "apiGroup", "one-of"),
    ("SuccessPolicyRule", "succeededCount", "at-most"),
    ("Toleration", "value", "label-value"),
    ("ValidatingAdmissionPolicySpec", "validations", "required"),
];
const BAD_TEXT: &str = "/Not Valid/../at all!";
const HUGE: i64 = 2_000_000_000;
const LONG: usize = 20_000;

#[derive(Default)]
pub struct Constraints {
    /// By type, field and the value that was sent.
    seen: BTreeMap<(String, String, String), Observations>,
    tried: BTreeSet<(String, Vec<String>, String)>,
}

#[derive(Default)]
struct Observations {
    /// The constraints that refusals named, and in which kinds.
    named: BTreeMap<String, BTreeSet<String>>,
    accepted_in: BTreeSet<String>,
}

impl Constraints {
    /// Tries invalid values in one field. `left_out` is the server's answer to the object without the field, or `None`
    /// if the valid object does not have the field.
    pub fn learn(&mut self, trial: &Trial, left_out: Option<&Answer>) -> Result<()> {
        let field = trial.field;
        if ["meta.v1.ObjectMeta", "apiextensions.v1.JSONSchemaProps"].contains(&trial.site.type_id.as_str()) {
            return Ok(());
        }
        match left_out {
            Some(Answer::Refused(status)) => {
                let is_required = causes(status).any(|(blamed, message)| {
                    field.required
                        || message.starts_with("Required value") && blamed.ends_with(&format!(".{}", trial.name))
                });
                self.record(trial, &Value::Null, Some(is_required.then(|| "required".into()).into_iter().collect()));
            }
            _ => self.record(trial, &Value::Null, None),
        }
        // The variants of a kind can differ in what they check, so a field that is there is always tried.
        if !self.tried.insert((trial.kind.name.clone(), trial.site.fields.clone(), trial.name.into()))
            && left_out.is_none()
        {
            return Ok(());
        }
        let probes = match field.holds.as_str() {
            // An empty string says nothing new about a field that cannot be left out.
            "string" if matches!(left_out, Some(Answer::Refused(_))) && matches!(field.shape, Shape::Single) => {
                vec![json!(BAD_TEXT), json!("a".repeat(LONG))]
            }
            "string" => vec![json!(BAD_TEXT), json!("a".repeat(LONG)), json!("")],
            "integer" => vec![json!(-7), json!(0), json!(HUGE)],
            "int-or-string" => vec![json!(BAD_TEXT), json!(-7)],
            _ => Vec::new(),
        };
        for probe in probes {
            let value = match field.shape {
                Shape::Single => probe.clone(),
                Shape::List => json!([probe]),
                Shape::Map => json!({"key": probe}),
            };
            let named = match trial.send(Some(value))? {
                Answer::Accepted(_) => None,
                Answer::Refused(status) => {
                    let named = |(blamed, message): (String, String)| constraints(trial, &probe, &blamed, &message);
                    Some(causes(&status).flat_map(named).collect())
                }
            };
            self.record(trial, &probe, named);
        }
        Ok(())
    }

    /// `named` holds the constraints that the refusal showed, or `None` if the server accepted the value.
    fn record(&mut self, trial: &Trial, probe: &Value, named: Option<Vec<String>>) {
        let seen = self.seen.entry((trial.site.type_id.clone(), trial.name.into(), probe.to_string())).or_default();
        match named {
            None => drop(seen.accepted_in.insert(trial.kind.name.clone())),
            Some(named) => {
                for constraint in named {
                    seen.named.entry(constraint).or_default().insert(trial.kind.name.clone());
                }
            }
        }
    }

    /// A constraint counts where no kind that enforces it ever let the value through.
    pub fn rows(&self) -> Vec<String> {
        let mut rows = BTreeSet::new();
        for ((id, name, _), seen) in &self.seen {
            for (constraint, _) in seen.named.iter().filter(|(_, kinds)| kinds.is_disjoint(&seen.accepted_in)) {
                let is_overstated = |(of, field, start): &(&str, &str, &str)| {
                    id.rsplit('.').next() == Some(of) && name == field && constraint.starts_with(start)
                };
                if OVERSTATED.iter().any(is_overstated) {
                    continue;
                }
                rows.insert(row(&[id, name, constraint, &Vec::from_iter(seen.accepted_in.iter().cloned()).join(",")]));
            }
        }
        rows.into_iter().collect()
    }
}

fn causes(status: &Value) -> impl Iterator<Item = (String, String)> {
    list(&status["details"]["causes"]).map(|cause| (text(&cause["field"]), text(&cause["message"])))
}

/// The constraints that one cause of a refusal shows.
fn constraints(trial: &Trial, probe: &Value, blamed: &str, message: &str) -> Vec<String> {
    let is_blamed = blamed.trim_end_matches("[0]").rsplit('.').next() == Some(trial.name);
    let is_required = is_blamed && message.starts_with("Required value");
    if probe == "" {
        let is_about_it = message.starts_with("Unsupported value: \"\"")
            || message.starts_with("Invalid value: \"\"")
                && SYNTAXES.iter().map(|(words, _)| *words).chain(["empty"]).any(|words| message.contains(words));
        return (is_about_it || is_required).then(|| "not-empty".into()).into_iter().collect();
    }
    if probe.as_str().is_some_and(|text| text.len() == LONG) {
        let most = message.strip_prefix("Too long: may not be more than ").and_then(|rest| rest.split(' ').next());
        return most.filter(|_| is_blamed).map(|most| format!("longest {most}")).into_iter().collect();
    }
    if probe == 0 && is_required {
        return vec!["not-zero".into()];
    }
    if let Some(number) = probe.as_i64() {
        let is_about_it = message.starts_with(&format!("Invalid value: {number}:"));
        return bound(number, message).filter(|_| is_about_it).into_iter().collect();
    }
    if !message.contains(BAD_TEXT) {
        return Vec::new();
    }
    if let Some((_, supported)) = message.split_once("supported values: ") {
        let words: Vec<&str> =
            supported.split(", ").map(|word| word.trim_matches('"')).filter(|it| !it.is_empty()).collect();
        // Prefer OpenAPI's list, which is longer when the choices depend on other fields.
        let choices = if trial.field.choices.is_empty() { words.join(",") } else { trial.field.choices.join(",") };
        return vec![format!("one-of {choices}")];
    }
    if !trial.field.choices.is_empty() {
        return vec![format!("one-of {}", trial.field.choices.join(","))];
    }
    SYNTAXES.iter().filter(|(words, _)| message.contains(words)).map(|(_, name)| (*name).to_owned()).collect()
}

fn bound(sent: i64, message: &str) -> Option<String> {
    let number_after = |words: &str| {
        let (_, rest) = message.split_once(words)?;
        rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse::<i64>().ok()
    };
    let says = |all: &[&str]| all.iter().any(|words| message.contains(words));
    // Negative numbers and 0 are tried separately, because 0 often means "not set" and is then allowed.
    match sent {
        HUGE => {
            let most = number_after(" and ").filter(|_| says(&["between"]));
            let most = most.or(number_after("less than or equal to ")).or(number_after("range 1-"));
            Some(format!("at-most {}", says(&["0777"]).then_some(0o777).or(most)?))
        }
        _ if !says(&["greater than", "between", "non-negative", "positive", "range 1-", "less than 10 minutes"]) => {
            None
        }
        0 if number_after("greater than ").is_none() && says(&["greater than m", "greater than or equal to `"]) => None,
        0 => Some("not-zero".into()),
        _ => Some("not-negative".into()),
    }
}
