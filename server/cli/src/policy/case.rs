//! One case of a policy's test file.

use anyhow::Context;
use kubeplan_engine::report::{Finding, Severity, code};
use kubeplan_engine::{Config, Evidence};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::ci::DEFAULT_STACK;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    pub policy: String,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    object: Option<Value>,
    old_object: Option<Value>,
    /// The object is deleted and created again, and not updated.
    #[serde(default)]
    replace: bool,
    /// Objects that the plan holds unchanged, such as a Namespace or a CRD.
    #[serde(default)]
    with: Vec<Value>,
    stack: Option<String>,
    expect: Answer,
    /// A part of the finding's message.
    message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Answer {
    Pass,
    CannotTell,
    Audit,
    Warn,
    Deny,
}

impl Answer {
    fn as_str(self) -> &'static str {
        ["pass", "cannot-tell", "audit", "warn", "deny"][self as usize]
    }
}

impl Case {
    /// How the policy's answer differs from the expected one.
    pub fn fault(&self, policy: &str, config: &Config) -> anyhow::Result<Option<String>> {
        let plan =
            self.plan().with_context(|| format!("the case {:?} needs `object`, `oldObject` or both", self.name))?;
        let evidence =
            Evidence { stack: self.stack.as_deref().unwrap_or(DEFAULT_STACK).to_owned(), ..Evidence::default() };
        let report = kubeplan_engine::review_with(plan.to_string(), &evidence, config)?;
        // A policy would pass whatever it does not recognise.
        if report.changes.iter().any(|change| change.name.kind.is_none()) {
            return Ok(Some("an object lacks its `apiVersion` or its `kind`".into()));
        }
        let answer_of = |finding: &Finding| match (finding.rule.strip_prefix("policy"), finding.severity) {
            (Some("-undecided" | "-error"), _) if finding.message.contains(&format!("policy {}", code(policy))) => {
                Answer::CannotTell
            }
            (Some(rest), _) if rest.strip_prefix('/') != Some(policy) => Answer::Pass,
            (None, _) => Answer::Pass,
            (_, Severity::Danger) => Answer::Deny,
            (_, Severity::Warning) => Answer::Warn,
            (_, Severity::Note) => Answer::Audit,
        };
        let own: Vec<&Finding> = report.findings.iter().filter(|finding| answer_of(finding) != Answer::Pass).collect();
        let answer = own.iter().map(|finding| answer_of(finding)).max().unwrap_or(Answer::Pass);
        let said = own.iter().map(|finding| format!(" {}", finding.message)).collect::<String>();
        Ok(match &self.message {
            _ if answer != self.expect => {
                Some(format!("expected {}, and got {}.{said}", self.expect.as_str(), answer.as_str()))
            }
            Some(part) if !said.contains(part) => Some(format!("expected a message with {part:?}, and got:{said}")),
            _ => None,
        })
    }

    fn plan(&self) -> Option<Value> {
        let actions: &[&str] = match (&self.old_object, &self.object) {
            (None, None) => return None,
            (None, Some(_)) => &["create"],
            (Some(_), None) => &["delete"],
            (Some(_), Some(_)) if self.replace => &["delete", "create"],
            (Some(_), Some(_)) => &["update"],
        };
        let resource = |name: String, actions: &[&str], sides: [Option<&Value>; 2]| {
            let [before, after] = sides
                .map(|side| side.map(|object| json!({"yaml_body": object.to_string(), "server_side_apply": true})));
            let change = json!({"actions": actions, "before": before, "after": after});
            json!({"address": format!("kubectl_manifest.{name}"), "mode": "managed", "type": "kubectl_manifest", "change": change})
        };
        let others = self
            .with
            .iter()
            .enumerate()
            .map(|(at, object)| resource(format!("with[{at}]"), &["no-op"], [Some(object); 2]));
        let own = resource("example".into(), actions, [self.old_object.as_ref(), self.object.as_ref()]);
        Some(json!({"format_version": "1.2", "resource_changes": others.chain([own]).collect::<Vec<_>>()}))
    }
}
