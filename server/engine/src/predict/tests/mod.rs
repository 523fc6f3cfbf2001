//! Reviews small whole plans, to test predictions that depend on more than one object's old and new state.

mod helm;
mod kubectl;
mod other_objects;

use crate::report::Effect;
use crate::tests::support::TestPlan;

/// The effect of the plan's last change.
fn effect(plan: &TestPlan) -> Effect {
    plan.review().changes.pop().expect("the plan has a change").effect
}
