//! The log of acknowledgements, with whether each still holds at its pull request's head.

use std::collections::HashMap;

use kubeplan_engine::check::{RuleFinding, Seen};
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::acknowledgement_log::{self as log, Entry};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::reports;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::{PushPlans, StackStates};

pub struct Logged {
    pub entry: Entry,
    pub validity: Validity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Validity {
    Holds,
    Withdrawn,
    /// The finding is gone from the latest plan, or needs to be acknowledged again.
    Lapsed,
    /// The head has no whole plan of the stack to tell by.
    Undecided,
}

/// Newest first, from the entry before `before`; of one pull request, where its id is given.
pub async fn page(
    pool: &PgPool,
    repository: &Repository,
    pull_id: Option<i64>,
    before: Option<i64>,
    limit: usize,
) -> Result<Vec<Logged>> {
    let mut db = pool.acquire().await?;
    let entries = log::page(&mut *db, repository.id, pull_id, before, limit).await?;
    let numbers: Vec<i32> = entries.iter().map(|entry| entry.pull).collect();
    let pulls = pulls::by_numbers(&mut *db, repository.id, &numbers).await?;
    let pushes = PushPlans::of_heads(&mut db, repository, &pulls).await?;
    let heads: HashMap<i32, Head> = (pulls.into_iter().zip(pushes))
        .map(|(pull, plans)| (pull.number, Head { states: plans.states(), pull, plans }))
        .collect();

    let latest_plan = |entry: &Entry| Some(heads.get(&entry.pull)?.plans.plan_of(&entry.stack)?.id);
    let plan_ids: Vec<Uuid> = entries.iter().filter_map(latest_plan).collect();
    let finding_ids: Vec<&str> = entries.iter().map(|entry| &*entry.finding_id).collect();
    let findings = reports::findings_among(&mut *db, &plan_ids, &finding_ids).await?;
    let judge = |entry: Entry| {
        let plan_id = latest_plan(&entry);
        let mut same = findings.iter().filter(|stored| stored.raised.finding.id == entry.finding_id);
        let finding =
            same.find(|stored| Some(stored.plan_id) == plan_id).map(|stored| (stored.plan_id, &stored.raised));
        let validity = match heads.get(&entry.pull) {
            _ if entry.withdrawn_at.is_some() => Validity::Withdrawn,
            Some(head) => head.validity(&entry, finding),
            None => Validity::Undecided,
        };
        Logged { entry, validity }
    };
    Ok(entries.into_iter().map(judge).collect())
}

struct Head {
    pull: Pull,
    plans: PushPlans,
    states: StackStates,
}

impl Head {
    /// `finding` is the one with the acknowledged id in the head's plan of the stack.
    fn validity(&self, entry: &Entry, finding: Option<(Uuid, &RuleFinding)>) -> Validity {
        let is_open = self.pull.state == PullState::Open;
        let Some((plan_id, raised)) = finding else {
            return match self.states.of(&entry.stack).is_known() {
                // Its plans have been deleted, which takes nothing back.
                _ if !is_open && entry.plan_id.is_none() => Validity::Holds,
                true => Validity::Lapsed,
                false => Validity::Undecided,
            };
        };
        let Some(reviewed) = raised.clone().review(&self.plans.effective.config, &entry.stack) else {
            return Validity::Holds;
        };
        // Today's severities say nothing about a pull request that has ended.
        let seen = Seen { shown_severity: entry.seen.shown_severity.filter(|_| is_open), ..entry.seen.clone() };
        if seen.covers(&reviewed, plan_id.as_u128()) { Validity::Holds } else { Validity::Lapsed }
    }
}
