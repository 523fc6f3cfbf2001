//! Runs the rules: first those that decide how each change ends, then those that describe the result.

use super::{Context, DECIDING, RULES, RawFinding, Rule, Team};
use crate::objects::Clusters;
use crate::plan::Plan;
use crate::predict::PredictedChange;
use crate::report::{Basis, Effect, Route, Span, spans};
use crate::secrets::Redactor;

/// The findings so far, each with the rule that raised it.
#[derive(Default)]
pub(crate) struct Findings(Vec<(&'static Rule, RawFinding)>);

/// Runs the rules that can correct a change's effect, such as from `update` to `fails`. Each of them sees the
/// corrections of the rules before it.
pub(crate) fn decide_effects(
    plan: &Plan,
    redactor: &Redactor,
    clusters: &Clusters<'_>,
    team: Team<'_>,
    changes: &mut [PredictedChange],
) -> Findings {
    let mut findings = Findings::default();
    let mut rules = DECIDING.iter().peekable();
    while rules.peek().is_some() {
        // One context, with its graph, serves every rule up to the next one that corrects an effect.
        let (context, mut outcomes) = (Context::new(plan, redactor, clusters, team, changes), Vec::new());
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
        add_bases(&mut all, context);
        all
    }
}

/// A finding rests on the cluster if it names an object that only the cluster has, and on a chart if its object does.
fn add_bases(findings: &mut [(&'static Rule, RawFinding)], context: &Context<'_>) {
    let outside = context.changes.iter().filter(|change| change.resource.is_outside);
    let outside: foldhash::HashSet<String> =
        outside.map(|change| format!("{} {}", change.kind(), change.name().qualified())).collect();
    for (_, finding) in findings {
        let parts: Vec<Span> = spans(&finding.message).filter(|_| !outside.is_empty()).collect();
        let names_outside = parts.windows(2).any(|pair| match pair {
            [Span::Words(words), Span::Code(name)] => {
                outside.contains(&format!("{} {name}", words.split_whitespace().next_back().unwrap_or_default()))
            }
            _ => false,
        });
        let change = finding.change.map(|index| &context.changes[index]);
        let is_rendered = change.is_some_and(|change| change.route == Route::Helm && change.provider_facts.is_rendered);
        finding.rests_on =
            finding.rests_on.max(names_outside.then_some(Basis::Cluster)).max(is_rendered.then_some(Basis::Chart));
    }
}
