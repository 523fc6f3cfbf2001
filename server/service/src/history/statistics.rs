//! The figures on a repository's page: plans and findings by day.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Context;
use chrono::{Days, NaiveDate, Utc};
use kubeplan_engine::report::Severity;
use sqlx::PgPool;

use crate::db::activity::{self, ActiveDay};
use crate::db::repositories::Repository;
use crate::error::{Error, Result};
use crate::review;

const MOST_DAYS: u64 = 366;

#[derive(Debug)]
pub struct Activity {
    /// Every day of the period in UTC, oldest first.
    pub days: Vec<Day>,
    /// Commonest first.
    pub rules: Vec<RuleCount>,
}

/// A finding counts on the day that it appears in its pull request or branch, and not while later plans repeat it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Day {
    pub date: NaiveDate,
    pub plans: usize,
    pub dangers: usize,
    pub warnings: usize,
}

#[derive(Debug)]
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
    let dates = first.iter_days().take(days as usize);
    let mut days: BTreeMap<NaiveDate, Day> = dates.map(|date| (date, Day { date, ..Day::default() })).collect();
    let mut rules: BTreeMap<String, (Severity, usize)> = BTreeMap::new();
    for active in activity::days(pool, repository.id, first).await? {
        let Some(day) = days.get_mut(&active.date) else { continue };
        day.plans = active.plans as usize;
        for (rule, severity, findings) in tally(pool, repository, &active).await? {
            match severity {
                Severity::Danger => day.dangers += findings,
                Severity::Warning => day.warnings += findings,
                Severity::Note => {}
            }
            let (worst, count) = rules.entry(rule).or_insert((severity, 0));
            (*worst, *count) = (severity.max(*worst), *count + findings);
        }
    }
    let mut rules: Vec<_> =
        rules.into_iter().map(|(rule, (severity, findings))| RuleCount { rule, severity, findings }).collect();
    rules.sort_by_key(|count| Reverse((count.findings, count.severity)));
    Ok(Activity { days: days.into_values().collect(), rules })
}

/// How many of a day's new findings have each rule and severity.
async fn tally(pool: &PgPool, repository: &Repository, day: &ActiveDay) -> Result<Vec<(String, Severity, usize)>> {
    if let Some(cached) = day.tally.as_deref().and_then(|json| serde_json::from_str(json).ok()) {
        return Ok(cached);
    }
    // The stamp was read first, so what is cached under it is never older than it.
    let config = review::config(pool, repository, None).await?.config;
    let mut counts: BTreeMap<(String, Severity), usize> = BTreeMap::new();
    for (stack, stored) in activity::new_findings(pool, repository.id, day.date).await? {
        let reviewed = stored.raised.review(&config, &stack).map(|reviewed| reviewed.finding);
        if let Some(finding) = reviewed.filter(|finding| !finding.checklist) {
            *counts.entry((finding.rule, finding.severity)).or_default() += 1;
        }
    }
    let tally: Vec<_> = counts.into_iter().map(|((rule, severity), count)| (rule, severity, count)).collect();
    activity::cache(
        pool,
        repository.id,
        day,
        &serde_json::to_string(&tally).context("cannot encode a day's counts of findings")?,
    )
    .await?;
    Ok(tally)
}
