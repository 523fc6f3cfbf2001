//! `static-cluster-token`: a provider authenticates with a token that can expire between the plan and the apply.

use super::Connection;
use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "static-cluster-token",
    severity: Severity::Note,
    checklist: true,
    summary: "A provider authenticates with a fixed token, or combines `exec` with a token or a certificate.",
    why: "A token is saved in the plan and can expire before the apply. An EKS token lasts 15 minutes. If a token or \
          certificate is set together with `exec`, the provider uses it instead of `exec`.",
    remedy: "Authenticate with `exec` alone, which gets a fresh token whenever one is needed.",
    acceptable: "When the token is long-lived and comes from a secret store, and the apply immediately follows the \
                 plan.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let keys = super::providers(context, |provider| {
        let connection = Connection::of(provider);
        let is_ephemeral = crate::plan::configuration::references(&provider.expressions)
            .iter()
            .any(|name| name.starts_with("ephemeral."));
        connection.sets("token") && !is_ephemeral
            || connection.sets("exec") && (connection.sets("token") || connection.sets("client_certificate"))
    });
    super::note(
        keys,
        |keys| {
            format!(
                "The provider configuration for {keys} authenticates with a fixed token or certificate, instead of \
                 `exec` alone."
            )
        },
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{RULE, Severity};
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn exec_alone_is_fine() {
        let signed_in = |name: &str, expressions: Value| {
            plan_with_configuration(json!({name: {"name": name, "expressions": expressions}}), json!([]))
        };
        let (token, exec) = (
            json!({"references": ["data.aws_eks_cluster_auth.main.token"]}),
            json!([{"command": {"constant_value": "aws"}}]),
        );
        signed_in("kubernetes", json!({"token": token})).fires(RULE.id, Severity::Note, "`kubernetes`");
        signed_in("helm", json!({"kubernetes": [{"token": token}]})).fires(RULE.id, Severity::Note, "`helm`");
        signed_in("kubectl", json!({"exec": exec, "client_certificate": token})).fires(
            RULE.id,
            Severity::Note,
            "`kubectl`",
        );
        signed_in("kubernetes", json!({"exec": exec})).quiet(RULE.id);
    }
}
