//! Converts a pull request from GitHub's API into the form that the database stores.

use chrono::{DateTime, Utc};

use crate::db::pulls::{self, PullState};
use crate::github::models;

pub fn description(seen: &models::Pull, asked_at: DateTime<Utc>) -> pulls::Description {
    let id = |end: &models::PullEnd| end.repo.as_ref().map(|repository| repository.id);
    pulls::Description {
        number: seen.number,
        head_sha: seen.head.sha.clone(),
        state: match seen.state.as_str() {
            "open" => PullState::Open,
            _ if seen.merged_at.is_some() => PullState::Merged,
            _ => PullState::Closed,
        },
        draft: seen.draft,
        title: seen.title.clone(),
        author_id: seen.user.as_ref().map(|user| user.id),
        author_login: seen.user.as_ref().map(|user| user.login.clone()),
        head_branch: (id(&seen.head) == id(&seen.base)).then(|| seen.head.branch.clone()),
        base_branch: seen.base.branch.clone(),
        created_at: seen.created_at,
        merge: seen.merged_at.map(|at| pulls::Merge {
            at,
            commit: seen.merge_commit_sha.clone(),
            by: seen.merged_by.as_ref().map(|user| user.login.clone()),
        }),
        asked_at,
    }
}
