//! Builds the inbox: the pull requests of many repositories, with those that need attention first.

use std::collections::HashMap;

use anyhow::Context;
use chrono::{DateTime, Utc};
use kubeplan_engine::report::Verdict;
use sqlx::PgPool;

use super::pull_status::{Attention, PullStatus};
use super::stored_statuses;
use crate::db::inbox::{self, PullRow, Ranked, Selection, StatusFilter};
use crate::db::pull_statuses;
use crate::db::pulls::PullState;
use crate::db::repositories::Repository;
use crate::error::{Error, Result};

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
    /// If more open pull requests than this have changed since they were ranked, the list does not wait for them.
    pub most_to_wait_for: usize,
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
    /// How many open pull requests may be missing or out of order, because the list did not wait for them.
    pub unranked: usize,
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
        repository_ids: &repositories.iter().map(|repository| repository.id).collect::<Vec<_>>(),
        state: filter.state,
        author: filter.author,
        words: &words,
        numbers: &numbers,
        offset: filter.offset,
        limit: filter.limit + 1,
    };
    let mut unranked = 0;
    let (mut ids, counts) = if is_open {
        // Usually there are few, because the server makes statuses as changes arrive.
        match pull_statuses::outdated_and_open(pool, selection.repository_ids).await? {
            outdated if outdated.len() > filter.most_to_wait_for => unranked = outdated.len(),
            outdated => stored_statuses::update_among(pool, &outdated).await?,
        }
        let of_status = StatusFilter {
            verdict: filter.verdict.map(Verdict::as_str),
            least_pressing: Attention::Look as i16,
            needs_attention: filter.needs_attention,
        };
        let Ranked { ids, count, need_attention } = inbox::by_attention(pool, &selection, &of_status).await?;
        (ids, Some(Counts { open: count as usize, need_attention: need_attention as usize }))
    } else {
        (inbox::by_update(pool, &selection).await?, None)
    };
    // No row shows an old status.
    if !is_open || unranked > 0 {
        stored_statuses::update_among(pool, &ids).await?;
    }
    let has_more = ids.len() > filter.limit;
    ids.truncate(filter.limit);
    let entries = inbox::rows(pool, &ids).await?.into_iter().map(|row| entry(by_id[&row.repository_id], row));
    Ok(Inbox { entries: entries.collect::<Result<_>>()?, has_more, counts, unranked })
}

fn entry(repository: &Repository, row: PullRow) -> Result<Entry> {
    Ok(Entry {
        repository: repository.full_name(),
        number: row.number,
        title: row.title,
        author: row.author_login,
        state: row.state,
        draft: row.draft,
        commit: row.head_sha,
        created_at: row.created_at,
        updated_at: row.updated_at,
        status: serde_json::from_str(&row.status).context("cannot read a pull request's status")?,
    })
}
