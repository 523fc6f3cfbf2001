//! Takes a fingerprint of each planned value that the Report does not show, so that `verify` can compare that value too.

use crate::diff::{DiffedChange, Edit};
use crate::objects::ObjectChange;
use crate::report::{Route, Shown};
use crate::secrets::{Fingerprinter, Place};
use crate::value::{Value, document};

/// Settings that only let the provider fetch a chart. Many registries issue a new password for every run.
pub const REPOSITORY_LOGIN: [&str; 2] = ["repository_username", "repository_password"];

/// The place of a change's object. Its settings have [`settings_place`].
pub fn object_place(change: &ObjectChange) -> Place {
    let place = Place::new("object").field(&change.resource.address);
    if change.route == Route::Helm { place.field(&change.name().to_string()) } else { place }
}

pub fn settings_place(change: &ObjectChange) -> Place {
    Place::new("settings").field(&change.resource.address)
}

pub fn outputs_place() -> Place {
    Place::new("outputs")
}

/// The settings of a new resource, which its change does not show.
pub fn new_settings(change: &ObjectChange) -> impl Iterator<Item = (&str, &Value)> {
    let settings = change.new.iter().flat_map(|new| new.settings.entries());
    settings.filter(|(name, value)| !REPOSITORY_LOGIN.contains(name) && !value.is_empty())
}

/// One fingerprint for all the edits that a diff leaves out, which may be thousands.
pub fn of_left_out(fingerprinter: Fingerprinter<'_>, change: &DiffedChange, edits: &[&Edit]) -> String {
    let place = object_place(change);
    fingerprinter.of_all(edits.iter().map(|edit| (place.at(&edit.path), edit.after.as_ref())))
}

pub struct Collector<'a> {
    pub fingerprinter: Fingerprinter<'a>,
    pub fingerprints: Vec<String>,
}

impl Collector<'_> {
    pub fn add_new_settings(&mut self, change: &ObjectChange) {
        let place = settings_place(change);
        for (name, value) in new_settings(change) {
            let value = if value.holds_unknown() { &Value::Unknown } else { value };
            self.fingerprints.push(self.fingerprinter.of(&place.field(name), Some(value)));
        }
    }

    /// Adds each part of `value` that `shown` hides or lacks.
    pub fn add_hidden(&mut self, place: &Place, value: &Value, shown: Option<&Shown>) {
        match (value, shown) {
            (Value::ServerSet, _) => {}
            (Value::Map(map), Some(shown @ Shown::Map(_))) => {
                map.iter().for_each(|(key, member)| self.add_hidden(&place.field(key), member, shown.get(key)));
            }
            (Value::List(items), Some(Shown::List(shown))) if items.len() == shown.len() => {
                for (index, (item, shown)) in items.iter().zip(shown).enumerate() {
                    self.add_hidden(&place.item(index, item), item, Some(shown));
                }
            }
            (_, Some(Shown::Document(syntax, shown))) if let Some(content) = document::content(value, *syntax) => {
                self.add_hidden(place, &content, Some(shown));
            }
            (_, Some(shown)) if !shown.hides_something() => {}
            _ => self.fingerprints.push(self.fingerprinter.of(place, Some(value))),
        }
    }
}
