//! Groups an edit that many objects share, such as a chart's version label, so that it is shown once.

use foldhash::HashMap;

use crate::report::{Change, Field, Route, Shown};

const MIN_OBJECTS: usize = 3;

pub struct Folded<'a> {
    pub folds: Vec<Fold<'a>>,
    /// For each change, in order, the fields that are in no fold.
    pub own_fields: Vec<Vec<&'a Field>>,
}

pub struct Fold<'a> {
    pub field: &'a Field,
    pub changes: Vec<&'a Change>,
}

impl Fold<'_> {
    /// Such folds are shown as one.
    pub fn has_same_objects(&self, other: &Self) -> bool {
        self.changes.iter().map(|change| &change.id).eq(other.changes.iter().map(|change| &change.id))
    }

    /// The address of the Helm release that all of the objects belong to, if they do.
    pub fn release(&self) -> Option<&str> {
        let address = &self.changes.first()?.address;
        self.changes.iter().all(|change| change.route == Route::Helm && change.address == *address).then_some(address)
    }
}

pub fn fold<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Folded<'a> {
    let mut folds: Vec<Fold> = Vec::new();
    let mut places = HashMap::default();
    let mut placed = Vec::new();
    for change in changes {
        let place = |field: &'a Field| {
            let index = *places.entry(key(field)?).or_insert_with(|| {
                folds.push(Fold { field, changes: Vec::new() });
                folds.len() - 1
            });
            folds[index].changes.push(change);
            Some(index)
        };
        placed.push(change.fields.iter().zip(change.fields.iter().map(place)).collect::<Vec<_>>());
    }
    let is_own =
        |(_, index): &(&Field, Option<usize>)| index.is_none_or(|index| folds[index].changes.len() < MIN_OBJECTS);
    let own_fields =
        placed.into_iter().map(|fields| fields.into_iter().filter(is_own).map(|(field, _)| field).collect()).collect();
    folds.retain(|fold| fold.changes.len() >= MIN_OBJECTS);
    Folded { folds, own_fields }
}

/// What equal edits share. `None` for a field that must be shown with its object, or whose hidden or unknown values may
/// differ although they look alike.
pub(super) fn key(field: &Field) -> Option<String> {
    let is_plain = |side: &Shown| !side.hides_something() && *side != Shown::Unknown;
    let is_foldable =
        field.lines.is_empty() && !field.forces_replacement && !field.drifted && !field.path.is_within("spec.selector");
    let is_foldable = is_foldable && field.before.iter().chain(&field.after).all(is_plain);
    serde_json::to_string(field).ok().filter(|_| is_foldable)
}
