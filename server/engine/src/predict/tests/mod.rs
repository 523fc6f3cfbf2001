//! Whole reviews of small plans, for what depends on more than the two sides of one object.

mod helm;
mod kubectl;
mod neighbours;

use crate::report::Effect;
use crate::tests::support::TestPlan;

/// Of the last change.
fn effect(plan: &TestPlan) -> Effect {
    plan.review().changes.pop().expect("the plan has a change").effect
}
