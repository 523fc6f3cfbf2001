//! Records and withdraws acknowledgements. The caller must have checked that the person has write access.

use kubeplan_engine::check::{ReviewedFinding, Seen};
use kubeplan_engine::report::code;
use sqlx::PgConnection;

use super::{Review, StackReview};
use crate::db::acknowledgements::{self, Person};
use crate::db::plans::Plan;
use crate::db::pulls::Pull;
use crate::error::{Error, Result};
use crate::queue::{self, Job};
use crate::review;

const LONGEST_REASON: usize = 1000;
/// What the comment's ready-made command has in place of a reason.
const PLACEHOLDER: &str = "reason";

/// A finding among the latest plans.
pub type Found<'a> = (&'a StackReview, &'a ReviewedFinding);

/// Without a stack's name, the id must belong to one stack only.
pub fn find<'a>(review: &'a Review, stack: Option<&str>, id: &str) -> Result<Found<'a>> {
    if let Some(name) = stack.filter(|name| review.stacks.iter().all(|known| known.plan.stack != *name)) {
        return Err(Error::NotFound(format!("the latest push has no plan of the stack {}", code(name))));
    }
    let is_meant =
        |(own, reviewed): &Found| reviewed.finding.id == id && stack.is_none_or(|name| name == own.plan.stack);
    match review.findings().filter(is_meant).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(Error::NotFound("the plans of the latest push have no finding with that id".into())),
        [(first, _), ..] => Err(Error::Invalid(format!(
            "several stacks have that finding, so name the stack, as in {}",
            code(format!("{}:{id}", first.plan.stack))
        ))),
    }
}

/// Records the acknowledgement, and queues the update of the comment and the check.
///
/// `read` is the plan that the person has read, which a newer one may have replaced since.
pub async fn accept(
    transaction: &mut PgConnection,
    pull: &Pull,
    review: &Review,
    (stack, reviewed): Found<'_>,
    read: &Plan,
    person: &Person,
    reason: &str,
) -> Result<()> {
    let reason = reason.trim();
    if stack.plan.errored {
        return Err(Error::Invalid(
            "that stack failed to plan, so its findings cannot be acknowledged; fix the error and plan again".into(),
        ));
    }
    if reason.is_empty() || reason.chars().count() > LONGEST_REASON {
        return Err(Error::Invalid(format!("an acknowledgement needs a reason of up to {LONGEST_REASON} characters")));
    }
    if reason.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case(PLACEHOLDER) {
        return Err(Error::Invalid(format!("replace the word `{PLACEHOLDER}` with why the finding is acceptable")));
    }
    if !review.config.lets_author_acknowledge() && person.id.is_some() && person.id == pull.author_id {
        return Err(Error::Forbidden(
            "in this repository, someone other than the author of the pull request must acknowledge findings".into(),
        ));
    }
    if read.id != stack.plan.id {
        let as_read = review::review_plans(&mut *transaction, &review.config, vec![read.clone()], &[]).await?;
        let mut same =
            as_read.iter().flat_map(|read| &read.findings).filter(|seen| seen.finding.id == reviewed.finding.id);
        if read.stack != stack.plan.stack
            || !same.any(|seen| Seen::of(seen, read.id.as_u128()).covers(reviewed, stack.plan.id.as_u128()))
        {
            return Err(newer_plan());
        }
    }
    acknowledgements::insert(&mut *transaction, &stack.plan, reviewed, person, reason).await?;
    Ok(queue::enqueue(transaction, Job::Pull { id: pull.id }).await?)
}

pub fn newer_plan() -> Error {
    let why = "a newer plan was uploaded, in which this finding is new, is more severe, or may have different hidden \
               values; read the newer plan, then acknowledge again";
    Error::Invalid(why.into())
}

/// Withdraws every acknowledgement of the finding, whoever gave it.
pub async fn withdraw(
    transaction: &mut PgConnection,
    pull: &Pull,
    (stack, reviewed): Found<'_>,
    person: &Person,
) -> Result<()> {
    acknowledgements::withdraw(&mut *transaction, pull.id, &stack.plan.stack, &reviewed.finding.id, person).await?;
    Ok(queue::enqueue(transaction, Job::Pull { id: pull.id }).await?)
}
