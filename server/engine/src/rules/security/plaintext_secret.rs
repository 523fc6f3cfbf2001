//! `plaintext-secret`: a change puts a credential in plain text into an object, or Terraform's own plan output prints
//! one.

use crate::kube::workload::Pods;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::new_values::{self, NewValue};
use crate::rules::{Context, RawFinding, Rule};
use crate::secrets::Redactor;
use crate::secrets::detect::names::{self, Likelihood};
use crate::secrets::detect::spelling;
use crate::value::{Secrecy, Value};

pub static RULE: Rule = Rule {
    id: "plaintext-secret",
    severity: Severity::Warning,
    checklist: false,
    summary: "A credential is written in plain text into a spec or into Helm values, or Terraform's own plan output \
              prints a credential.",
    why: "Anyone who can read the Deployment, the ConfigMap or the CI log can read the credential. kubeplan hides the \
          credential, but Terraform prints every value that is not marked sensitive, and providers copy sensitive \
          values into attributes that are not marked.",
    remedy: "Keep the credential in a Secret, created with `kubernetes_secret_v1` or by an operator, and refer to that \
             Secret. Treat any credential that has been printed as leaked.",
    acceptable: "When the value is not a real credential. A credential that the change does not touch raises no \
                 finding.",
    check,
};

const ROTATE: &str = "Rotate any credential that the CI log has shown.";

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let check = |change: &PredictedChange| match change.kind() {
        // Terraform never sees these objects. A credential in the release's values is reported for the release.
        _ if change.route == Route::Helm && change.provider_facts.is_rendered => None,
        "Secret" => printed_secret(change),
        _ => plaintext_credential(change, context.redactor).or_else(|| printed_copy(context, change)),
    };
    context.acted_on().filter(|change| change.route != Route::Other).filter_map(check).collect()
}

fn plaintext_credential(change: &PredictedChange, redactor: &Redactor) -> Option<RawFinding> {
    let (mut paths, mut is_printed) = (Vec::new(), false);
    new_values::each(change, &mut |written| {
        if is_credential(change, written, redactor) {
            is_printed |= matches!(written.value, Value::String(_) | Value::Sensitive(Secrecy::Credential, _));
            paths.push(written.path());
        }
    });
    let first = paths.first()?.clone();
    let (place, remedy) = match change.route {
        Route::HelmRelease => ("its values", "Use the chart's setting for an existing Secret, or `set_sensitive`."),
        _ if Pods::of(change.after()).is_some() => {
            ("its pod spec", "Put the credential in a Secret, and use `valueFrom.secretKeyRef`.")
        }
        _ => ("an object that is not a Secret", "Put the credential in a Secret, and refer to that Secret."),
    };
    let (printed, rotate) = if is_printed { (", and Terraform's own plan output prints it", ROTATE) } else { ("", "") };
    let message = format!(
        "{} writes a credential in plain text into {place}: {}. Anyone with read access can see the \
         credential{printed}.",
        change.label(),
        listed(paths.iter().map(|path| code(short_path(path))))
    );
    Some(RawFinding::new(change, message, format!("{remedy} {rotate}").trim_end()).at(first))
}

/// A variable by its name, and anything else by its path.
fn short_path(path: &Path) -> String {
    match &path.0[..] {
        [.., list, item, _] if list.as_field() == Some("env") => Path(vec![list.clone(), item.clone()]).to_string(),
        _ => path.to_string(),
    }
}

/// This test is stricter than the one for masking, because a false alarm costs more than a needless mask.
fn is_credential(change: &PredictedChange, written: &NewValue<'_>, redactor: &Redactor) -> bool {
    let Some(text) = written.value.as_str() else { return false };
    let is_certain = || {
        let by_name = written.label().and_then(|name| names::likelihood(&name)).is_some_and(|likelihood| {
            names::fits(
                if likelihood == Likelihood::Certain && !is_name_like(text) {
                    likelihood
                } else {
                    Likelihood::IfRandom
                },
                text,
            )
        });
        by_name || redactor.finds_credential_in(text)
    };
    match written.value {
        Value::String(_) => redactor.finds_credential_in(text),
        Value::Sensitive(Secrecy::Credential, _) => is_certain() || spelling::random_parts(text).next().is_some(),
        // A value that Terraform marks as sensitive is still plain text in a pod spec. A chart may put it in a Secret.
        Value::Sensitive(Secrecy::Marked | Secrecy::InMarkedDocument, _) => {
            written.fields().any(|field| matches!(field, "env" | "args" | "command"))
                && change.route != Route::HelmRelease
                && is_certain()
        }
        _ => false,
    }
}

/// `db-password` under `passwordSecret` or `token` names a Secret or its key.
fn is_name_like(text: &str) -> bool {
    let is_name = text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    is_name && names::STEMS.is_match(text) && text.contains(['-', '_']) || text.len() < 4
}

fn printed_secret(change: &PredictedChange) -> Option<RawFinding> {
    let states = || change.old.iter().chain(&change.new);
    let is_whole = change.old.is_none() || change.loses_old();
    let is_shown =
        |field: &&str| is_whole || change.edits().iter().any(|edit| edit.path.fields().any(|own| own == *field));
    let mut fields: Vec<&str> = match change.route {
        // The provider masks fields in its own copy, which Terraform prints whole.
        Route::Kubectl => {
            let is_clear = |field: &&str| {
                states()
                    .flat_map(|side| &side.printed_copy)
                    .any(|copy| copy.lines().any(|line| line.strip_suffix(':') == Some(field)))
            };
            ["data", "stringData"].into_iter().filter(is_clear).collect()
        }
        // The helm provider hashes `data`.
        route => states()
            .flat_map(|side| side.unmarked_data.clone())
            .filter(|field| route != Route::Helm || *field != "data")
            .filter(is_shown)
            .collect(),
    };
    fields.sort_unstable();
    fields.dedup();
    let remedy = match change.route {
        _ if fields.is_empty() => return None,
        Route::Kubectl => "List both `data` and `stringData` in `sensitive_fields`.",
        Route::Helm => "Have the chart write `data`, which the provider hashes, or use an existing Secret.",
        _ => {
            "Use `kubernetes_secret_v1`, whose data is marked sensitive, and keep copies of the data out of \
             annotations."
        }
    };
    let message = format!(
        "Terraform's own plan output prints the values of {}. Nothing marks the Secret's {} as sensitive, and anyone \
         can decode base64.",
        change.label(),
        listed(fields.iter().map(code))
    );
    Some(RawFinding::new(change, message, format!("{remedy} {ROTATE}")))
}

fn printed_copy(context: &Context<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let mut copies = change.old.iter().chain(&change.new).flat_map(|side| &side.printed_copy);
    let (attribute, remedy) = match change.route {
        _ if !copies.any(|copy| context.redactor.finds_copy_in(copy)) => return None,
        Route::HelmRelease => {
            ("metadata.values", "Pass the secret with `set_sensitive`, which the provider masks in `metadata.values`.")
        }
        _ => ("yaml_body_parsed", "List the field in `sensitive_fields`, or move the value to a Secret."),
    };
    let message = format!(
        "Terraform's own plan output prints a secret of {}. The provider copies the secret into `{attribute}`, which \
         is not marked sensitive.",
        change.label()
    );
    Some(RawFinding::new(change, message, format!("{remedy} {ROTATE}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn with_variable(name: &str, value: &str) -> String {
        deployment("web", &format!("env: [{{name: {name}, value: '{value}'}}]"), "")
    }

    #[test]
    fn a_credential_is_told_by_name_or_form() {
        TestPlan::new().create(&with_variable("DB_PASSWORD", "hunter22")).fires(RULE, Warning, "`env[DB_PASSWORD]`");
        TestPlan::new().create(&with_variable("DB", "postgres://app:hunter22@db/app")).fires(RULE, Warning, "pod spec");
        TestPlan::new().helm(json!({}), json!({"values": ["auth: {password: hunter22}"]})).fires(
            RULE,
            Warning,
            "`values.auth.password`",
        );
    }

    #[test]
    fn references_settings_and_untouched_values_raise_nothing() {
        for (name, value) in [
            ("DB_PASSWORD", "$(FROM_VAULT)"),
            ("TOKEN_TTL", "3600"),
            ("SECRET", "shop-tls"),
            ("PASSWORD", "db-password"),
        ] {
            TestPlan::new().create(&with_variable(name, value)).quiet(RULE);
        }
        let old = with_variable("DB_PASSWORD", "hunter22");
        TestPlan::new().update(&old, &old.replace("web:1", "web:2")).quiet(RULE);
        let sensitive = json!({"set_sensitive": [{"name": "auth.password", "value": "q8Zr2LmW0xTb"}]});
        TestPlan::new().helm(json!({}), sensitive).quiet(RULE);
    }

    #[test]
    fn a_secret_is_printed_where_nothing_marks_it() {
        let secret = |value: &str| object("v1/Secret", "db", &format!("stringData: {{password: {value}}}"));
        let rotated = TestPlan::new().update_manifest(&secret("hunter22"), &secret("hunter23"));
        rotated.fires(RULE, Warning, "prints the values");
        let marks = json!({"manifest": true, "object": true});
        rotated.with("change/before_sensitive", marks.clone()).with("change/after_sensitive", marks).quiet(RULE);

        let parsed =
            |text: &str| TestPlan::new().create(&secret("hunter22")).with("change/after/yaml_body_parsed", json!(text));
        parsed("kind: Secret\nstringData:\n  password: hunter22\n").fires(RULE, Warning, "`stringData`");
        parsed("kind: Secret\nstringData: (sensitive value)\n").quiet(RULE);
    }
}
