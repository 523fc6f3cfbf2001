//! Stage 6: raises the findings. Each rule has one file or folder, with its text, its check and its tests, and is
//! listed in `RULES` here.

mod apply;
mod breakage;
mod checklist;
mod cloud;
mod context;
mod drift;
mod finding;
mod loss;
mod policy;
mod run;
mod security;
mod support;

pub(crate) use context::{Context, Team};
pub(crate) use finding::RawFinding;
pub(crate) use run::decide_effects;

use crate::report::Severity;

/// Every rule. Findings of equal severity are shown in this order.
static RULES: &[&Rule] = &[
    &apply::plan_incomplete::RULE,
    &apply::evidence_missing::RULE,
    &apply::chart_not_rendered::RULE,
    &apply::render_failure::RULE,
    &apply::name_collision::RULE,
    &apply::immutable_selector::RULE,
    &apply::immutable_field::RULE,
    &apply::invalid_object::RULE,
    &apply::unknown_field::RULE,
    &apply::field_conflict::RULE,
    &apply::admission_refusal::RULE,
    &apply::unfinished_release::RULE,
    &apply::provider_inconsistency::RULE,
    &apply::claim_never_binds::RULE,
    &apply::change_ignored::RULE,
    &apply::unused_value::RULE,
    &loss::cascading_delete::RULE,
    &loss::data_loss::RULE,
    &loss::forced_replacement::RULE,
    &loss::address_churn::RULE,
    &loss::object_deleted::RULE,
    &policy::ERROR,
    &policy::VIOLATION,
    &policy::UNDECIDED,
    &breakage::service_without_pods::RULE,
    &breakage::dangling_reference::RULE,
    &breakage::pods_forbidden::RULE,
    &breakage::budget_blocks_drain::RULE,
    &breakage::stale_config::RULE,
    &drift::hpa_conflict::RULE,
    &drift::reverts_drift::RULE,
    &drift::two_owners::RULE,
    &security::privilege_escalation::RULE,
    &security::network_exposure::RULE,
    &security::plaintext_secret::RULE,
    &breakage::suspicious_quantity::RULE,
    &breakage::major_upgrade::RULE,
    &loss::crossplane_destroy::RULE,
    &breakage::crossplane_unreviewed_apply::RULE,
    &breakage::scheduling_change::RULE,
    &checklist::deprecated_type::RULE,
    &checklist::unpinned_chart::RULE,
    &checklist::unpinned_provider::RULE,
    &checklist::cluster_in_same_state::RULE,
    &checklist::static_cluster_token::RULE,
    &checklist::unpinned_kube_context::RULE,
    &checklist::crd_in_same_apply::RULE,
    &checklist::index_keyed_manifests::RULE,
    &checklist::rollout_wait_off::RULE,
    &checklist::better_in_gitops::RULE,
];

/// The rules that may correct a change's effect. They run before all others, in this order.
static DECIDING: &[&Rule] = &[
    &apply::render_failure::RULE,
    &apply::name_collision::RULE,
    &apply::immutable_selector::RULE,
    &apply::immutable_field::RULE,
    &apply::invalid_object::RULE,
    &apply::unknown_field::RULE,
    &apply::field_conflict::RULE,
    &apply::admission_refusal::RULE,
    &apply::unfinished_release::RULE,
    &apply::provider_inconsistency::RULE,
    &apply::claim_never_binds::RULE,
    &apply::change_ignored::RULE,
    &breakage::pods_forbidden::RULE,
];

/// One rule: its documentation and its check. The texts are Markdown whose only markup is backticks.
#[non_exhaustive]
pub struct Rule {
    pub id: &'static str,
    /// The highest severity that the rule raises, and the default for its findings.
    pub severity: Severity,
    /// The rule gives advice on the Terraform code, which is shown collapsed and never affects the verdict.
    pub checklist: bool,
    /// What the rule detects, in one sentence.
    pub summary: &'static str,
    /// Why the finding matters.
    pub why: &'static str,
    /// What to do.
    pub remedy: &'static str,
    /// When it is fine to go ahead.
    pub acceptable: &'static str,
    pub(crate) check: fn(&Context<'_>) -> Vec<RawFinding>,
}

impl Rule {
    /// Its severity, or `checklist`.
    pub fn level(&self) -> &'static str {
        if self.checklist { "checklist" } else { self.severity.as_str() }
    }
}

pub fn all() -> &'static [&'static Rule] {
    RULES
}

/// Every `policy/NAME` has the rule `policy`.
pub fn find(id: &str) -> Option<&'static Rule> {
    let id = if id.starts_with("policy/") { "policy" } else { id };
    RULES.iter().copied().find(|rule| rule.id == id)
}

/// As a section of `docs/reference/rules.md`.
impl std::fmt::Display for Rule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Rule { id, summary, why, remedy, acceptable, .. } = self;
        writeln!(out, "## {id}\n\n{summary} ({})\n", self.level())?;
        writeln!(out, "- **Why it matters:** {why}\n- **What to do:** {remedy}\n- **When it is fine:** {acceptable}")
    }
}

#[cfg(test)]
mod tests {
    use super::{DECIDING, RULES, find};
    use crate::report::RULE_IDS;

    #[test]
    fn the_rules_are_those_that_the_list_of_ids_names() {
        let mut ids: Vec<&str> = RULES.iter().map(|rule| rule.id).collect();
        ids.sort_unstable();
        assert_eq!(ids, RULE_IDS, "list each rule both in rules/mod.rs and in report/rule_ids.rs");
        assert!(DECIDING.iter().all(|rule| find(rule.id).is_some()));
    }
}
