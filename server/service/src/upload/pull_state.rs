//! Takes CI's word that a pull request was closed, merged or reopened, in a repository that has no GitHub App.

use super::repository::{self, RepositoryRef};
use crate::auth::caller::Caller;
use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::Repository;
use crate::error::{Error, Result};
use crate::review::{self, Review};
use crate::state::State;

pub struct Authorized {
    repository: Repository,
    pull: Pull,
}

/// Whoever may upload to the repository may say it.
pub async fn authorize(state: &State, caller: &Caller, reference: &RepositoryRef, number: i32) -> Result<Authorized> {
    let repository = repository::find(state, caller, reference).await?.ok_or_else(|| Error::no_such("repository"))?;
    if repository.installation().is_some() {
        return Err(Error::Conflict(format!(
            "the GitHub App is installed on {}, so the server follows GitHub; close or reopen the pull request there",
            repository.full_name()
        )));
    }
    let pull = pulls::by_number(&state.db, repository.id, number).await?;
    Ok(Authorized { repository, pull: pull.ok_or_else(|| Error::no_such("pull request"))? })
}

pub async fn set(state: &State, Authorized { repository, pull }: &Authorized, wanted: PullState) -> Result<()> {
    if wanted == PullState::Merged {
        let pull = pulls::note_merge(&state.db, pull.id, None).await?;
        let review = Review::of_pull(&state.db, repository, &pull, &pull.head_sha).await?;
        review::approval::record(&state.db, repository, &pull, &review).await?.ok();
    } else if !pulls::set_state_unless_merged(&state.db, pull.id, wanted).await? {
        return Err(Error::Conflict(format!("pull request {} was merged, which cannot be undone", pull.number)));
    }
    Ok(())
}
