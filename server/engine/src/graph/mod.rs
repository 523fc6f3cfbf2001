//! Stage 5: finds which of the plan's objects refer to or select which others, whether or not they change. The graph
//! has one view from before the apply and one from after it.

mod extract;
mod key;
mod neighbours;
mod reference;
mod related;
mod view;

pub use key::Key;
pub use neighbours::{ask_for_neighbours, look_up};
pub use reference::{Need, Part, Reference, Relation};
pub use related::{RelatedObjects, related_objects};
pub use view::{Node, View};

use crate::objects::ObjectState;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::Effect;

pub struct Graph<'a> {
    pub before: View<'a>,
    /// A change that fails counts as made, because its author will fix it and apply again.
    pub after: View<'a>,
}

impl<'a> Graph<'a> {
    pub fn new(changes: &'a [PredictedChange]) -> Self {
        Graph { before: View::new(changes, |change| change.old_state()), after: View::new(changes, state_after_apply) }
    }
}

fn state_after_apply(change: &PredictedChange) -> Option<&ObjectState> {
    match (change.effect, change.operation) {
        _ if change.resource.deferred.is_some() => change.old_state(),
        (Effect::Delete, _) => None,
        (Effect::None, Operation::Update) => change.old_state(),
        _ => change.new_state(),
    }
}
