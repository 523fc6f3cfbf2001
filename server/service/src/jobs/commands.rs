//! Carries out the `/kubeplan` lines of a comment.

use chrono::TimeDelta;
use sqlx::PgConnection;

use super::pull::{self, Current};
use super::{Job, enqueue};
use crate::acknowledge;
use crate::db::acknowledgements::Person;
use crate::db::commands::{self, Handled};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::error::{Error, Result};
use crate::github::events::Commands;
use crate::review::Review;
use crate::state::State;

const MOST_COMMANDS: usize = 100;
const USAGE: &str = "write `/kubeplan ack ID reason` or `/kubeplan unack ID`";

pub(super) async fn handle(state: &State, repository: Repository, comment: &Commands) -> Result<()> {
    let lines = command_lines(&comment.body);
    if lines.is_empty() {
        return Ok(());
    }
    let Some(Current { api, repository, pull }) = pull::refresh(state, repository, comment.number).await? else {
        return Ok(());
    };
    let may_write = api.may_write(&comment.author).await?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;

    let mut transaction = state.db.begin().await?;
    // An upload too locks the pull request's row before its job, so the two cannot deadlock.
    pulls::ensure(&mut *transaction, repository.id, pull.number, &pull.head_sha).await?;
    if commands::is_handled(&mut *transaction, pull.id, comment.comment_id).await? {
        return Ok(());
    }
    let mut is_all_done = true;
    for (line, text) in (0..).zip(lines) {
        let outcome = match may_write {
            true => carry_out(&mut transaction, &pull, &review, comment, text).await,
            false => Err(Error::Forbidden("it takes write access to the repository".into())),
        };
        let (finding, refusal) = match outcome {
            Ok(finding) => (Some(finding), None),
            Err(Error::Invalid(why) | Error::Forbidden(why) | Error::NotFound(why)) => (None, Some(why)),
            Err(other) => return Err(other),
        };
        is_all_done &= refusal.is_none();
        let handled = Handled {
            comment_id: comment.comment_id,
            line,
            user_login: &comment.author.login,
            finding: finding.as_deref(),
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

/// Returns the finding that it was about, as `stack:id`.
async fn carry_out(
    transaction: &mut PgConnection,
    pull: &Pull,
    review: &Review,
    comment: &Commands,
    text: &str,
) -> Result<String> {
    let (verb, rest) = first_word(text);
    if !["ack", "unack"].contains(&verb) || rest.is_empty() {
        return Err(Error::Invalid(USAGE.into()));
    }
    let (handle, reason) = handle_and_reason(review, rest);
    let (stack, reviewed) = acknowledge::find(review, handle)?;
    let finding = format!("{}:{}", stack.plan.stack, reviewed.finding.id);
    if commands::is_overtaken(&mut *transaction, pull.id, comment.comment_id, &finding).await? {
        return Ok(finding);
    }
    let person = Person { id: Some(comment.author.id), login: comment.author.login.clone() };
    // GitHub's times are in whole seconds.
    let is_plan_newer = stack.plan.created_at > comment.written_at + TimeDelta::seconds(1);
    match verb {
        "unack" => acknowledge::withdraw(transaction, pull, review, &finding, &person).await?,
        _ if reviewed.hides && is_plan_newer => {
            return Err(Error::Invalid("a newer plan has arrived since, whose hidden values may differ".into()));
        }
        _ => acknowledge::accept(transaction, pull, review, &finding, &person, reason).await?,
    }
    Ok(finding)
}

/// A stack's name may have spaces in it.
fn handle_and_reason<'a>(review: &Review, text: &'a str) -> (&'a str, &'a str) {
    let names = review.stacks.iter().map(|stack| &stack.plan.stack);
    let named = names.filter(|name| text.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with(':')));
    let stack_length = named.map(String::len).max().unwrap_or_default();
    let (id, reason) = first_word(&text[stack_length..]);
    (text[..stack_length + id.len()].trim_matches('`'), reason)
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// What follows `/kubeplan` on each line that begins with it. Quoted and fenced lines are talk about commands.
fn command_lines(body: &str) -> Vec<&str> {
    let mut is_fenced = false;
    let command = |line| {
        let (word, rest) = first_word(line);
        is_fenced ^= word.starts_with("```") || word.starts_with("~~~");
        (!is_fenced && word == "/kubeplan").then_some(rest)
    };
    body.lines().map(str::trim).filter_map(command).take(MOST_COMMANDS).collect()
}
