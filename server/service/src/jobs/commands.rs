//! Carries out the `/kubeplan ack` and `/kubeplan unack` lines of a pull request comment.

use chrono::TimeDelta;
use kubeplan_engine::check::command::{self, Command, Refusal};
use sqlx::{Connection, PgConnection};

use super::pull::{self, RefreshedPull};
use crate::auth::caller::Role;
use crate::db::acknowledgements::Person;
use crate::db::commands::{self, Handled};
use crate::db::plans;
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::error::{Error, Result};
use crate::github::events::Commands;
use crate::queue::{Job, enqueue};
use crate::review::{Review, acknowledge};
use crate::state::State;

pub(super) async fn handle(state: &State, repository: Repository, comment: &Commands) -> Result<()> {
    let lines = command::lines(&comment.body);
    if lines.is_empty() {
        return Ok(());
    }
    let Some(RefreshedPull { api, repository, pull, .. }) = pull::refresh(state, repository, comment.number).await?
    else {
        return Ok(());
    };
    let may_write = Role::Write.is_given_by(&api.permission_of(&comment.author).await?);
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;

    let mut transaction = state.db.begin().await?;
    // An upload too locks the pull request's row before its job, so the two cannot deadlock.
    pulls::ensure(&mut *transaction, repository.id, pull.number, &pull.head_sha).await?;
    if commands::is_handled(&mut *transaction, pull.id, comment.comment_id).await? {
        return Ok(());
    }
    let mut is_all_done = true;
    for (line, text) in lines {
        let outcome = match may_write {
            true => carry_out(&mut transaction, &pull, &review, comment, text).await,
            false => Err(Refusal::NoWriteAccess.into()),
        };
        let (findings, refusal) = match outcome {
            Ok(findings) => (findings, None),
            Err(Error::Invalid(why) | Error::Forbidden(why) | Error::NotFound(why)) => (Vec::new(), Some(why)),
            Err(other) => return Err(other),
        };
        is_all_done &= refusal.is_none();
        let handled = Handled {
            comment_id: comment.comment_id,
            line,
            user_login: &comment.author.login,
            findings: &findings,
            refusal: refusal.as_deref(),
        };
        commands::record(&mut *transaction, &pull, &handled).await?;
    }
    enqueue(&mut *transaction, Job::Pull { id: pull.id }).await?;
    transaction.commit().await?;

    // A courtesy: the comment and the check say the same.
    api.react(comment.comment_id, if is_all_done { "+1" } else { "confused" }).await.ok();
    Ok(())
}

/// For all of the stacks that it names, or for none. Returns the findings that it was about, each as `stack:id`.
async fn carry_out(
    transaction: &mut PgConnection,
    pull: &Pull,
    review: &Review,
    comment: &Commands,
    text: &str,
) -> Result<Vec<String>> {
    let is_stack = |name: &str| review.stacks.iter().any(|stack| stack.plan.stack == name);
    let Command { is_withdrawal, stacks, finding_id: id, reason } = Command::parse(text, is_stack)?;
    let person = Person { id: Some(comment.author.id), login: comment.author.login.clone() };
    // GitHub's times are in whole seconds.
    let written_by = comment.written_at + TimeDelta::seconds(1);
    let (mut savepoint, mut findings) = (transaction.begin().await?, Vec::new());
    for stack in stacks {
        let found @ (stack, _) = acknowledge::find(review, stack, id)?;
        let finding = format!("{}:{id}", stack.plan.stack);
        if commands::is_superseded(&mut *savepoint, pull.id, comment.comment_id, &finding).await? {
            // A later comment has decided.
        } else if is_withdrawal {
            acknowledge::withdraw(&mut savepoint, pull, found, &person).await?;
        } else {
            let read = match stack.plan.created_at <= written_by {
                true => Some(stack.plan.clone()),
                false => plans::latest_at(&mut *savepoint, pull.id, &stack.plan.stack, written_by).await?,
            };
            let read = read.ok_or(Refusal::NewerPlan)?;
            acknowledge::accept(&mut savepoint, pull, review, found, &read, &person, reason).await?;
        }
        findings.push(finding);
    }
    savepoint.commit().await?;
    Ok(findings)
}
