//! A repository over time, and the state of its stacks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::{DateTime, Days, NaiveDate, NaiveTime, Utc};
use kubeplan_engine::report::{Drift, Effect, Severity, Verdict};
use serde::Serialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::repositories::Repository;
use crate::db::{reports, timeline};
use crate::error::{Error, Result};
use crate::review::{self, StackReview};

const MOST_DAYS: u64 = 366;

#[derive(Debug, Serialize)]
pub struct Activity {
    /// Every day of the period in UTC, oldest first.
    pub days: Vec<Day>,
    /// Commonest first.
    pub rules: Vec<RuleCount>,
}

/// A finding counts once for its pull request and stack, however many pushes repeat it.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Day {
    pub date: NaiveDate,
    pub plans: usize,
    pub dangers: usize,
    pub warnings: usize,
}

#[derive(Debug, Serialize)]
pub struct RuleCount {
    pub rule: String,
    /// The worst that it raised.
    pub severity: Severity,
    pub findings: usize,
}

/// The last `days` days with today, by the default branch's configuration.
pub async fn activity(pool: &PgPool, repository: &Repository, days: u64) -> Result<Activity> {
    if !(1..=MOST_DAYS).contains(&days) {
        return Err(Error::Malformed(format!("`days` must be between 1 and {MOST_DAYS}")));
    }
    let first = Utc::now().date_naive() - Days::new(days - 1);
    let since = first.and_time(NaiveTime::MIN).and_utc();
    let dates = first.iter_days().take(days as usize);
    let mut days: BTreeMap<NaiveDate, Day> = dates.map(|date| (date, Day { date, ..Day::default() })).collect();
    for (date, plans) in timeline::plans_per_day(pool, repository.id, since).await? {
        days.entry(date).and_modify(|day| day.plans = plans as usize);
    }

    let (config, _) = review::config(pool, repository, None).await?;
    let mut rules: BTreeMap<String, (Severity, usize)> = BTreeMap::new();
    for (date, stack, stored) in timeline::first_findings(pool, repository.id, since).await? {
        let severity = config.severity(&stored.finding, stored.object.as_ref(), &stack);
        let Some(severity) = severity.filter(|_| !stored.finding.checklist) else { continue };
        days.entry(date).and_modify(|day| {
            day.dangers += usize::from(severity == Severity::Danger);
            day.warnings += usize::from(severity == Severity::Warning);
        });
        let (worst, count) = rules.entry(stored.finding.rule).or_insert((severity, 0));
        (*worst, *count) = (severity.max(*worst), *count + 1);
    }
    let mut rules: Vec<_> =
        rules.into_iter().map(|(rule, (severity, findings))| RuleCount { rule, severity, findings }).collect();
    rules.sort_by_key(|count| Reverse((count.findings, count.severity)));
    Ok(Activity { days: days.into_values().collect(), rules })
}

/// A stack's latest branch plan.
#[derive(Debug, Serialize)]
pub struct Stack {
    pub name: String,
    pub plan_id: Uuid,
    pub branch: String,
    pub commit: String,
    pub planned_at: DateTime<Utc>,
    pub verdict: Verdict,
    pub errored: bool,
    pub effects: BTreeMap<Effect, usize>,
    pub drift: Vec<Drift>,
}

/// By name. The default branch is preferred to any other.
pub async fn stacks(pool: &PgPool, repository: &Repository) -> Result<Vec<Stack>> {
    let plans = timeline::latest_of_branches(pool, repository.id, repository.default_branch.as_deref()).await?;
    let (config, _) = review::config(pool, repository, None).await?;
    let mut stacks = Vec::new();
    for StackReview { plan, verdict, .. } in review::judge(pool, &config, plans).await? {
        stacks.push(Stack {
            drift: reports::envelope(pool, plan.id).await?.drift,
            name: plan.stack,
            plan_id: plan.id,
            branch: plan.branch.unwrap_or_default(),
            commit: plan.commit_sha,
            planned_at: plan.created_at,
            verdict,
            errored: plan.errored,
            effects: plan.effects,
        });
    }
    Ok(stacks)
}
