//! Accepting a finding, and taking that back. The caller has checked the person's write access.

use sqlx::PgConnection;

use crate::db::acknowledgements::{self, Person};
use crate::db::pulls::Pull;
use crate::error::{Error, Result};
use crate::jobs::{self, Job};
use crate::review::{Review, ReviewedFinding, StackReview};

const LONGEST_REASON: usize = 1000;

/// Finds `id` or `stack:id`. A bare id must belong to one stack only.
pub fn find<'a>(review: &'a Review, handle: &str) -> Result<(&'a StackReview, &'a ReviewedFinding)> {
    let (named_stack, id) = handle.rsplit_once(':').map_or((None, handle), |(stack, id)| (Some(stack), id));
    let mut found = review.findings().filter(|(stack, reviewed)| {
        reviewed.finding.id == id && named_stack.is_none_or(|name| name == stack.plan.stack)
    });
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Error::NotFound("the plans of the latest push have no finding with that id".into())),
        _ => Err(Error::Invalid("several stacks have that finding, so write it as `STACK:ID`".into())),
    }
}

/// Records the acknowledgement, and queues the update of the comment and the check.
pub async fn accept(
    transaction: &mut PgConnection,
    pull: &Pull,
    review: &Review,
    handle: &str,
    person: &Person,
    reason: &str,
) -> Result<()> {
    let (stack, reviewed) = find(review, handle)?;
    let reason = reason.trim();
    if reason.is_empty() || reason.chars().count() > LONGEST_REASON {
        return Err(Error::Invalid(format!("an acknowledgement needs a reason, of up to {LONGEST_REASON} characters")));
    }
    if !review.config.lets_author_acknowledge() && person.id.is_some() && person.id == pull.author_id {
        return Err(Error::Forbidden("in this repository, someone other than the author must acknowledge".into()));
    }
    acknowledgements::insert(&mut *transaction, &stack.plan, &reviewed.finding, person, reason).await?;
    Ok(jobs::enqueue(transaction, Job::Pull { id: pull.id }).await?)
}

/// Withdraws every acknowledgement of the finding, whoever gave it.
pub async fn withdraw(
    transaction: &mut PgConnection,
    pull: &Pull,
    review: &Review,
    handle: &str,
    person: &Person,
) -> Result<()> {
    let (stack, reviewed) = find(review, handle)?;
    acknowledgements::withdraw(&mut *transaction, pull.id, &stack.plan.stack, &reviewed.finding.id, person).await?;
    Ok(jobs::enqueue(transaction, Job::Pull { id: pull.id }).await?)
}
