//! Says which of the changed values causes the change to each object. A value is a cause if setting it back undoes
//! some of that change.

use foldhash::HashMap;

use super::{Identity, identity};
use crate::evidence::Rendering;
use crate::kube::manifest::{self, Document};
use crate::report::{Path, code, joined};
use crate::value::Value;

/// A note for each object whose change has a known cause.
pub fn of_objects(old: &[Document<'_>], new: &[Document<'_>], rendering: &Rendering) -> HashMap<Identity, String> {
    let (old, new) = (by_identity(old), by_identity(new));
    let mut causes: HashMap<&Identity, Vec<String>> = HashMap::default();
    for cause in &rendering.causes {
        let Ok(reverted) = cause.reverted.as_deref().map(manifest::documents).transpose() else { continue };
        let reverted = reverted.as_deref().map(by_identity);
        let reverted = reverted.as_ref().unwrap_or(&old);
        for name in new.keys().chain(old.keys().filter(|name| !new.contains_key(*name))) {
            let [before, after, undone] =
                [&old, &new, reverted].map(|side| side.get(name).copied().unwrap_or(&Value::Null));
            let is_cause = match rendering.new.as_ref().is_some_and(|new| new.draws_at_random) {
                true => goes_back(before, after, undone),
                false => before != after && after != undone,
            };
            if is_cause {
                let path = Path(cause.keys.iter().map(|key| key.as_str().into()).collect());
                causes.entry(name).or_default().push(code(path));
            }
        }
    }
    let note = |values: Vec<String>| match &values[..] {
        [only] => format!("The change to the value {only} causes this."),
        _ => format!("The changes to the values {} cause this.", joined(values, "and")),
    };
    causes.into_iter().map(|(name, values)| (name.clone(), note(values))).collect()
}

fn by_identity<'a>(documents: &'a [Document<'_>]) -> HashMap<Identity, &'a Value> {
    documents.iter().map(|document| (identity(&document.body), &document.body)).collect()
}

/// Whether a changed field has its old value again. A field that is drawn at random never has.
fn goes_back(before: &Value, after: &Value, undone: &Value) -> bool {
    let item = |list: &'_ Value, index: usize| list.items().get(index).cloned().unwrap_or_default();
    before != after
        && (before == undone
            || after
                .entries()
                .chain(before.entries())
                .any(|(key, _)| goes_back(before.get(key), after.get(key), undone.get(key)))
            || after.items().iter().enumerate().any(|(at, own)| goes_back(&item(before, at), own, &item(undone, at))))
}
