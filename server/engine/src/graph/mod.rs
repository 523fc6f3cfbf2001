//! How the plan's objects rely on each other, changed or not: once as they are, once as planned.

mod extract;
mod key;
mod reference;
mod related;
mod selector;
mod view;

pub use key::Key;
pub use reference::{Need, Part, Reference, Relation};
pub use related::{RelatedObjects, related_objects};
pub use selector::Selector;
pub use view::{Node, View};

use crate::objects::ObjectState;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::Effect;

pub struct Graph<'a> {
    pub before: View<'a>,
    /// A change that fails counts as made, since its author will go on until it is.
    pub after: View<'a>,
}

impl<'a> Graph<'a> {
    pub fn new(changes: &'a [PredictedChange]) -> Self {
        Graph { before: View::new(changes, |change| change.old_state()), after: View::new(changes, left_by_apply) }
    }
}

fn left_by_apply(change: &PredictedChange) -> Option<&ObjectState> {
    match (change.effect, change.operation) {
        _ if change.resource.deferred.is_some() => change.old_state(),
        (Effect::Delete, _) => None,
        (Effect::None, Operation::Update) => change.old_state(),
        _ => change.new_state(),
    }
}
