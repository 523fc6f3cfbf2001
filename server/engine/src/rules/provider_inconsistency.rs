use super::wording::listed;
use super::{Context, Draft, Rule, refusal};
use crate::foresee::{Objection, Sort};
use crate::path::{Path, Step};
use crate::report::{Effect, Severity, code};
use crate::subject::Subject;
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "provider-inconsistency",
    severity: Severity::Danger,
    checklist: false,
    summary: "A `kubernetes_manifest` change reaches the cluster, and the apply then ends with \"Provider produced \
              inconsistent result\".",
    why: "The provider insists that the server gives back exactly the object that it planned. The server respells \
          quantities, drops zero values, and fills in defaults and derived fields. The apply then stops with the change \
          made, and an object that it has just created is marked as tainted.",
    remedy: "Write the field as the server stores it, or list it in `computed_fields`.",
    acceptable: "When you can apply twice. After an update, the second apply usually passes where the server only \
                 filled something in.",
    check,
};

const COMPUTED_BY_DEFAULT: [&str; 2] = ["metadata.annotations", "metadata.labels"];

fn check(context: &Context<'_>) -> Vec<Draft> {
    context.changed().filter(|subject| subject.effect != Effect::Fails).filter_map(finding).collect()
}

fn finding(subject: &Subject) -> Option<Draft> {
    let found: Vec<&Objection> = subject.objections.iter().filter(|it| it.sort == Sort::Inconsistent).collect();
    let (first, others) = found.split_first()?;
    let verb = if first.doubt.is_none() { "will" } else { "may" };
    let more = match others {
        [] => String::new(),
        _ => format!(" The server also changes {}.", listed(others.iter().map(|it| code(&it.path)))),
    };
    let message = format!(
        "{} {verb} fail at apply, after the change has reached the cluster. {}, which the provider reports as an \
         inconsistent result.{more}",
        subject.label(),
        refusal::fault(first),
    );
    let listed_now: Vec<String> = match subject.setting("computed_fields") {
        Value::Null => COMPUTED_BY_DEFAULT.map(String::from).into(),
        fields => fields.items().iter().map(Value::to_string).collect(),
    };
    let missing: Vec<String> =
        found.iter().map(|it| field_path(&it.path)).filter(|it| !listed_now.contains(it)).collect();
    let remedy = match (first.fix.as_str(), missing.is_empty()) {
        (fix, true) => {
            format!("{fix} `computed_fields` has it already, but counts only where the manifest changes it.")
        }
        ("", false) => "List it in `computed_fields`.".into(),
        (fix, false) => format!("{fix} Or list it in `computed_fields`."),
    };
    let mut draft = Draft::new(subject, message, remedy.trim())
        .at(first.path.clone())
        .severity(refusal::severity(first, Severity::Danger));
    if !missing.is_empty() {
        let lines: Vec<String> =
            listed_now.iter().chain(&missing).map(|field| format!("  {},\n", quoted(field))).collect();
        draft = draft.snippet(format!("computed_fields = [\n{}]", lines.concat()));
    }
    Some(if first.doubt.is_none() { draft.fails(true) } else { draft })
}

/// A map is listed whole, which also covers keys that come and go.
fn field_path(path: &Path) -> String {
    let is_map = |step: &Step| step.as_field().is_some_and(|name| ["annotations", "labels"].contains(&name));
    let end = path.0.iter().position(is_map).map_or(path.0.len(), |at| at + 1);
    Path(path.0[..end].to_vec()).to_string()
}

/// As a string in HCL.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("${", "$${").replace("%{", "%%{")
}
