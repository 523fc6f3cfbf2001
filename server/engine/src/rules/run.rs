//! Runs the rules in order, and lets them correct each change's effect.

use std::cell::OnceCell;

use super::{Context, Draft, Rule};
use crate::config::Config;
use crate::graph::{self, Surroundings};
use crate::objects::Subject;
use crate::plan::Plan;
use crate::predict;
use crate::report::Effect;
use crate::secrets::Hunter;

pub(crate) struct Judgement {
    pub drafts: Vec<(&'static Rule, Draft)>,
    /// By subject.
    pub surroundings: Vec<Option<Surroundings>>,
}

pub(crate) fn run(plan: &Plan, config: &Config, hunter: &Hunter, subjects: &mut [Subject]) -> Judgement {
    predict::look_ahead(subjects, config);
    let (mut rules, mut drafts) = (super::all().iter(), Vec::new());
    // A context, with its graph, serves every rule up to the next one that corrects an effect.
    let surroundings = loop {
        let context = Context { plan, hunter, subjects, graph: OnceCell::new() };
        let mut outcomes = Vec::new();
        while let Some(rule) = outcomes.is_empty().then(|| rules.next()).flatten() {
            for draft in (rule.check)(&context) {
                outcomes.extend(draft.subject.zip(draft.outcome));
                drafts.push((*rule, draft));
            }
        }
        if outcomes.is_empty() {
            break graph::surroundings(context.graph(), subjects);
        }
        drop(context);
        for (at, outcome) in outcomes {
            let subject = &mut subjects[at];
            if subject.effect != Effect::Fails {
                (subject.effect, subject.reaches_cluster) = outcome;
            }
        }
    };
    predict::fail_releases(subjects);
    Judgement { drafts, surroundings }
}
