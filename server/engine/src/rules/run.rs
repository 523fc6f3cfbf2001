//! Runs the rules: first those that decide how each change ends, then those that describe the result.

use super::{Context, DECIDING, RULES, RawFinding, Rule};
use crate::plan::Plan;
use crate::predict::PredictedChange;
use crate::report::Effect;
use crate::secrets::Redactor;

/// The findings so far, each with the rule that raised it.
#[derive(Default)]
pub(crate) struct Findings(Vec<(&'static Rule, RawFinding)>);

/// Runs the rules that can correct a change's effect, such as from `update` to `fails`. Each of them sees the
/// corrections of the rules before it.
pub(crate) fn decide_effects(plan: &Plan, redactor: &Redactor, changes: &mut [PredictedChange]) -> Findings {
    let mut findings = Findings::default();
    let mut rules = DECIDING.iter().peekable();
    while rules.peek().is_some() {
        // One context, with its graph, serves every rule up to the next one that corrects an effect.
        let (context, mut outcomes) = (Context::new(plan, redactor, changes), Vec::new());
        while let Some(rule) = rules.next_if(|_| outcomes.is_empty()) {
            for finding in (rule.check)(&context) {
                outcomes.extend(finding.change.zip(finding.outcome));
                findings.0.push((rule, finding));
            }
        }
        drop(context);
        for (index, outcome) in outcomes {
            let change = &mut changes[index];
            if change.effect != Effect::Fails {
                (change.effect, change.reaches_cluster) = outcome;
            }
        }
    }
    findings
}

impl Findings {
    /// Runs all other rules, and returns every finding in the order of [`RULES`].
    pub(crate) fn with_other_rules(mut self, context: &Context<'_>) -> Vec<(&'static Rule, RawFinding)> {
        let mut all = Vec::new();
        for &rule in RULES {
            if DECIDING.iter().any(|deciding| deciding.id == rule.id) {
                all.extend(self.0.extract_if(.., |(own, _)| own.id == rule.id));
                continue;
            }
            for finding in (rule.check)(context) {
                debug_assert!(finding.outcome.is_none(), "`{}` corrects an effect: list it in DECIDING", rule.id);
                all.push((rule, finding));
            }
        }
        all
    }
}
