//! How the plan's objects rely on each other, changed or not: once as they are, once as planned.

mod key;
mod references;
mod related;
mod selector;
mod view;

pub use key::Key;
pub use references::{Need, Part, Reference, Relation};
pub use related::{Surroundings, surroundings};
pub use selector::Selector;
pub use view::{Node, View};

use crate::objects::{Subject, Version};
use crate::plan::Operation;
use crate::report::Effect;

pub struct Graph<'a> {
    pub before: View<'a>,
    /// A change that fails counts as made, since its author will go on until it is.
    pub after: View<'a>,
}

impl<'a> Graph<'a> {
    pub fn new(subjects: &'a [Subject]) -> Self {
        Graph { before: View::new(subjects, Subject::old_version), after: View::new(subjects, left_by_apply) }
    }
}

fn left_by_apply(subject: &Subject) -> Option<&Version> {
    match (subject.effect, subject.operation) {
        _ if subject.resource.deferred.is_some() => subject.old_version(),
        (Effect::Delete, _) => None,
        (Effect::None, Operation::Update) => subject.old_version(),
        _ => subject.new_version(),
    }
}
