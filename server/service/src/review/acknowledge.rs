//! Records and withdraws acknowledgements. The caller must have checked that the person has write access.

use kubeplan_engine::check::command::{self, Refusal};
use kubeplan_engine::check::{ReviewedFinding, Seen};
use sqlx::PgConnection;

use super::{Review, StackReview};
use crate::db::acknowledgements::{self, Person};
use crate::db::plans::Plan;
use crate::db::pulls::Pull;
use crate::error::Result;
use crate::queue::{self, Job};
use crate::review;

/// A finding among the latest plans.
pub type Found<'a> = (&'a StackReview, &'a ReviewedFinding);

/// Without a stack's name, the id must belong to one stack only.
pub fn find<'a>(review: &'a Review, stack: Option<&str>, id: &str) -> Result<Found<'a>> {
    let stacks = review.stacks.iter().map(|known| (known.plan.stack.as_str(), known.findings.as_slice()));
    let (position, reviewed) = command::find(stacks, stack, id)?;
    Ok((&review.stacks[position], reviewed))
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
    let is_author = person.id.is_some() && person.id == pull.author_id;
    command::may_acknowledge(&review.config, &reviewed.finding.rule, stack.plan.errored, is_author, reason)?;
    if read.id != stack.plan.id {
        let as_read = review::review_plans(&mut *transaction, &review.config, vec![read.clone()], &[]).await?;
        let mut same =
            as_read.iter().flat_map(|read| &read.findings).filter(|seen| seen.finding.id == reviewed.finding.id);
        if read.stack != stack.plan.stack
            || !same.any(|seen| Seen::of(seen, read.id.as_u128()).covers(reviewed, stack.plan.id.as_u128()))
        {
            return Err(Refusal::NewerPlan.into());
        }
    }
    acknowledgements::insert(&mut *transaction, &stack.plan, reviewed, person, reason).await?;
    Ok(queue::enqueue(transaction, Job::Pull { id: pull.id }).await?)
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
