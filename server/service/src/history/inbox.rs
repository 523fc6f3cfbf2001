//! Builds the inbox: the pull requests of many repositories, with those that need attention first.

use std::collections::HashMap;

use anyhow::Context;
use chrono::{DateTime, Utc};
use kubeplan_engine::report::Verdict;
use sqlx::PgPool;

use super::pull_status::{Attention, PullStatus};
use crate::db::inbox::{self, PullRow, Selection};
use crate::db::pulls::{self, PullState};
use crate::db::repositories::{self, Repository};
use crate::error::{Error, Result};
use crate::review::Review;

/// How many standings are cached in one commit.
const BATCH: usize = 200;

pub struct Filter<'a> {
    pub state: PullState,
    /// Words that must all be in the title, number, branch, author or repository.
    pub text: &'a str,
    pub author: Option<&'a str>,
    /// These two are for open pull requests only.
    pub verdict: Option<Verdict>,
    pub needs_attention: bool,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Debug)]
pub struct Entry {
    /// `owner/name`.
    pub repository: String,
    pub number: i32,
    pub title: Option<String>,
    pub author: Option<String>,
    pub state: PullState,
    pub draft: bool,
    pub commit: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub status: PullStatus,
}

pub struct Inbox {
    pub entries: Vec<Entry>,
    pub has_more: bool,
    /// Only open pull requests are counted.
    pub counts: Option<Counts>,
}

/// Of all that match, but for `needs_attention`.
#[derive(Clone, Copy)]
pub struct Counts {
    pub open: usize,
    pub need_attention: usize,
}

impl Entry {
    pub fn needs_attention(&self) -> bool {
        !self.draft && self.status.attention <= Attention::Look
    }
}

/// Open pull requests come by their need of attention; any other by their last update. One whose number is
/// searched for comes first.
pub async fn list(pool: &PgPool, repositories: &[Repository], filter: &Filter<'_>) -> Result<Inbox> {
    let is_open = filter.state == PullState::Open;
    if !is_open && (filter.verdict.is_some() || filter.needs_attention) {
        return Err(Error::Malformed(
            "only open pull requests can be filtered by verdict or by whether they need attention".into(),
        ));
    }
    let by_id: HashMap<i64, &Repository> = repositories.iter().map(|repository| (repository.id, repository)).collect();
    let words: Vec<&str> = filter.text.split_whitespace().collect();
    let numbers: Vec<i32> = words.iter().filter_map(|word| word.trim_start_matches('#').parse().ok()).collect();
    let selection = Selection {
        repository_ids: &by_id.keys().copied().collect::<Vec<_>>(),
        state: filter.state,
        author: filter.author,
        words: &words,
        numbers: &numbers,
        offset: if is_open { 0 } else { filter.offset },
        limit: (!is_open).then_some(filter.limit + 1),
    };
    let mut entries = Vec::new();
    for batch in inbox::list(pool, &selection).await?.chunks(BATCH) {
        entries.extend(with_statuses(pool, &by_id, batch).await?);
    }

    let counts = is_open.then(|| {
        entries.retain(|entry| filter.verdict.is_none_or(|wanted| entry.status.has_verdict(wanted)));
        let need_attention = entries.iter().filter(|entry| entry.needs_attention()).count();
        let counts = Counts { open: entries.len(), need_attention };
        entries.retain(|entry| !filter.needs_attention || entry.needs_attention());
        entries.sort_by_key(|entry| (!numbers.contains(&entry.number), entry.draft, entry.status.attention));
        entries.drain(..filter.offset.min(entries.len()));
        counts
    });
    let has_more = entries.len() > filter.limit;
    entries.truncate(filter.limit);
    Ok(Inbox { entries, has_more, counts })
}

/// Sums up the open pull requests that have changed, so that a reader finds few left to wait for.
pub async fn prepare(pool: &PgPool) -> Result<()> {
    let all_open = Filter {
        state: PullState::Open,
        text: "",
        author: None,
        verdict: None,
        needs_attention: false,
        offset: 0,
        limit: 0,
    };
    list(pool, &repositories::all(pool).await?, &all_open).await.map(drop)
}

async fn with_statuses(
    pool: &PgPool,
    repositories: &HashMap<i64, &Repository>,
    batch: &[PullRow],
) -> Result<Vec<Entry>> {
    let (mut entries, mut to_cache) = (Vec::new(), Vec::new());
    for listed in batch {
        let repository = repositories[&listed.repository_id];
        let status = match listed.status.as_deref().and_then(|json| serde_json::from_str(json).ok()) {
            Some(cached) => cached,
            None => {
                // The stamp was read first, so what is cached under it is never older than it.
                let pull = pulls::get(pool, listed.id).await?;
                let status = PullStatus::from(&Review::of_pull(pool, repository, &pull, &listed.head_sha).await?);
                to_cache
                    .push((listed, serde_json::to_string(&status).context("cannot encode a pull request's status")?));
                status
            }
        };
        entries.push(Entry {
            repository: repository.full_name(),
            number: listed.number,
            title: listed.title.clone(),
            author: listed.author_login.clone(),
            state: listed.state,
            draft: listed.draft,
            commit: listed.head_sha.clone(),
            created_at: listed.created_at,
            updated_at: listed.updated_at,
            status,
        });
    }
    if !to_cache.is_empty() {
        inbox::cache(pool, &to_cache).await?;
    }
    Ok(entries)
}
