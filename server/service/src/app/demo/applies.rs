//! Takes the demo's merged pull requests through their approval, `verify` and the apply.

use anyhow::Context;
use chrono::TimeDelta;
use kubeplan_engine::evidence::FingerprintKey;
use kubeplan_engine::report::{Apply, ApplyStatus, Change, FORMAT_VERSION, Match, ResourceResult, Route};
use kubeplan_engine::verify::{Approval, Merge};
use kubeplan_engine::{Config, Evidence};

use super::data::{FATES, Fate, Pull, Push};
use super::vary;
use crate::base::crypto;
use crate::base::names::RepositoryName;
use crate::db::{approvals, demo, pulls, repositories};
use crate::error::Result;
use crate::review::{self, Review};
use crate::state::State;
use crate::upload::applies::Reporter;
use crate::upload::merge::Deployment;

pub async fn after_merge(state: &State, name: &RepositoryName, told: &Pull, push: &Push) -> Result<()> {
    let repository = repositories::by_name(&state.db, name).await?.context("the demo's repository is gone")?;
    let pull =
        pulls::by_number(&state.db, repository.id, told.number).await?.context("the demo's pull request is gone")?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
    review::approval::record(&state.db, &repository, &pull, &review).await?.ok();
    approvals::set_reviewers(&state.db, pull.id, &["demo-sre".into()]).await?;
    let (pull_id, merged_at) = (pull.id, pull.merged_at.context("the demo's pull request is not merged")?);

    if let Some((_, fate)) = FATES.iter().find(|(number, _)| *number == told.number) {
        let (stack, recording) = &push.plans[0];
        let key = FingerprintKey::new(crypto::random_token().as_bytes());
        let (evidence, config) = (Evidence { fingerprint_key: Some(key), ..Evidence::default() }, Config::default());
        let report =
            kubeplan_engine::review_with(vary(recording)?, &evidence, &config).context("a recorded plan is no plan")?;
        let apply = apply(&report.changes, fate);
        let planned = vary(if let Fate::Refused(other) = fate { other } else { recording })?;
        let verification =
            kubeplan_engine::verify(planned.as_bytes(), &evidence, &config, &[Approval { report, merge: Merge::Own }])
                .context("a recorded plan is no plan")?;

        let commit = hex::encode(&crypto::sha256(&pull.head_sha)[..20]);
        let deployment = Deployment { commit, stack: (*stack).into(), branch: None, pull: None };
        let mut reporter = Reporter { repository, deployment, pull: Some(pull), sent_by: "the demo".into() };
        reporter.store_verification(state, &verification).await?;
        if verification.result() == Match::Same {
            reporter.store_apply(state, &apply).await?;
        }
    }
    Ok(demo::backdate_merge(&state.db, pull_id, merged_at + TimeDelta::minutes(4)).await?)
}

fn apply(changes: &[Change], fate: &Fate) -> Apply {
    let result = |(position, change): (usize, &Change)| {
        let (status, errors) = match fate {
            Fate::Failed(error) if position == 0 => (ApplyStatus::Failed, vec![(*error).to_owned()]),
            Fate::Failed(_) => (ApplyStatus::NotReached, Vec::new()),
            _ => (ApplyStatus::Applied, Vec::new()),
        };
        let completed = if status == ApplyStatus::Applied { change.actions.clone() } else { Vec::new() };
        ResourceResult { address: change.address.clone(), actions: change.actions.clone(), status, completed, errors }
    };
    let resources = changes.iter().filter(|change| change.route != Route::Helm).enumerate().map(result).collect();
    Apply { format_version: FORMAT_VERSION, succeeded: matches!(fate, Fate::Applied), resources, errors: Vec::new() }
}
