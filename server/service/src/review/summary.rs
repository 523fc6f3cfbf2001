//! Gathers what the comment and the check say about a review.

use std::collections::{HashMap, HashSet};

use kubeplan_engine::check::Completeness;
use kubeplan_engine::render::{Remark, Since, StackSummary, Summary, Tally};
use kubeplan_engine::report::Severity;
use uuid::Uuid;

use super::differences::{self, Status};
use super::{Review, StackReview, review_plans};
use crate::base::names::short_commit;
use crate::db::change_summaries::{self, ChangeSummary};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::{acknowledgements, reports};
use crate::error::Result;
use crate::state::State;

/// More diffs than this do not fit in a comment anyway.
const MOST_CHANGES: usize = 200;

#[derive(Clone, Copy)]
pub enum Detail<'a> {
    Findings,
    /// Also diffs, what is new since the last push, and that push's plans for stacks that have none yet.
    Everything(&'a Pull),
}

impl Review {
    pub async fn summary(
        &self,
        state: &State,
        repository: &Repository,
        url: String,
        detail: Detail<'_>,
    ) -> Result<Summary> {
        // The comment is read by everyone, so it explains the wait only when that needs a person.
        let advice = self.wait_notice().filter(|_| !self.is_ci_running() || matches!(detail, Detail::Findings));
        let notices = [self.config_problem.clone(), self.base_notice(), self.queue_notice(), advice];
        let mut summary = Summary {
            commit: Some(short_commit(&self.commit).to_owned()),
            url: Some(url),
            blob_url: repository.blob_url(&state.settings.hosts.web),
            waiting: self.expectation.waiting.clone(),
            may_grow: self.expectation.completeness != Completeness::Complete,
            failed: self.expectation.failed.clone(),
            notices: notices.into_iter().flatten().collect(),
            withholds_values: !repository.private && !self.config.shows_values_in_public(),
            stacks: self.stacks.iter().map(|stack| self.stack_summary(stack)).collect(),
        };
        if let Detail::Everything(pull) = detail {
            self.add_detail(state, pull, &mut summary).await?;
        }
        Ok(summary)
    }

    async fn add_detail(&self, state: &State, pull: &Pull, summary: &mut Summary) -> Result<()> {
        let acknowledgements = acknowledgements::active(&state.db, pull).await?;
        let mut earlier = review_plans(&state.db, &self.config, self.earlier.clone(), &acknowledgements).await?;
        let mut shown: Vec<&StackReview> = self.stacks.iter().collect();
        let compared: Vec<Uuid> = earlier.iter().chain(&self.stacks).map(|stack| stack.plan.id).collect();
        let changes = match earlier.is_empty() {
            true => HashMap::new(),
            false => change_summaries::of_plans(&state.db, &compared).await?,
        };
        for (part, stack) in summary.stacks.iter_mut().zip(&self.stacks) {
            let before = earlier.iter().find(|before| before.plan.stack == stack.plan.stack);
            if let Some(push) = before.or(earlier.first()) {
                compare(&changes, &push.plan.commit_sha, before, stack, part);
            }
        }
        earlier.retain(|before| self.for_other_base.iter().all(|plan| plan.stack != before.plan.stack));
        earlier.extend(review_plans(&state.db, &self.config, self.for_other_base.clone(), &acknowledgements).await?);
        earlier.retain(|before| self.expectation.waiting.contains(&before.plan.stack));
        for before in &earlier {
            let outdated = Some(short_commit(&before.plan.commit_sha).to_owned());
            summary.stacks.push(StackSummary { outdated, ..self.stack_summary(before) });
            shown.push(before);
        }

        let changed = summary.stacks.iter_mut().zip(shown).filter(|(_, stack)| stack.plan.has_changes);
        let (parts, plans): (Vec<_>, Vec<_>) = changed.map(|(part, stack)| (part, &stack.plan)).unzip();
        let most_of_each = MOST_CHANGES.div_ceil(plans.len().max(1));
        for (part, report) in parts.into_iter().zip(reports::abridged(&state.db, &plans, most_of_each).await?) {
            (part.overview, part.changes, part.outputs) = (report.overview, report.changes, report.outputs);
        }
        Ok(())
    }

    fn stack_summary(&self, stack: &StackReview) -> StackSummary {
        let remark = |reviewed| Remark::new(reviewed, !stack.plan.errored && !self.is_of_merge_queue);
        StackSummary {
            name: Some(stack.plan.stack.clone()),
            has_changes: stack.plan.has_changes,
            errored: stack.plan.errored,
            partial: stack.plan.partial,
            sources: stack.plan.sources.clone(),
            effects: Tally(stack.plan.effects.clone()),
            remarks: stack.findings.iter().map(remark).collect(),
            ..StackSummary::default()
        }
    }
}

/// Where the earlier commit had no plan of this stack, all of it is new.
fn compare(
    changes: &HashMap<Uuid, Vec<ChangeSummary>>,
    earlier_commit: &str,
    before: Option<&StackReview>,
    now: &StackReview,
    part: &mut StackSummary,
) {
    let ids = |stack: &StackReview| -> HashSet<String> {
        let findings = stack.findings.iter().map(|reviewed| &reviewed.finding);
        findings.filter(|finding| finding.severity > Severity::Note).map(|finding| finding.id.clone()).collect()
    };
    let (old, new) = (before.map(ids).unwrap_or_default(), ids(now));
    for remark in &mut part.remarks {
        remark.is_new = new.contains(&remark.finding.id) && !old.contains(&remark.finding.id);
    }
    let (found, _) = differences::between(changes, before.map(|before| before.plan.id), Some(now.plan.id));
    let with = |status| found.iter().filter(move |found| found.status == status).map(|found| found.change.id.clone());
    part.since = Some(Since {
        commit: short_commit(earlier_commit).to_owned(),
        added: with(Status::Added).collect(),
        altered: with(Status::Altered).collect(),
        dropped: with(Status::Dropped).count(),
        resolved: old.difference(&new).count(),
    });
}
