//! Marks the value that a secret replaces, or that replaces a secret. When a sensitive variable is rotated, Terraform
//! marks only its new value, so the edit is the only sign that the old value was a secret too.

use foldhash::HashSet;

use super::Edit;
use crate::report::Step;
use crate::secrets::detect::{placeholders, spelling};
use crate::secrets::{KnownSecrets, Redactor, replaced_text};
use crate::value::{Secrecy, Text, Value};

/// Takes the edits of one object, and adds what it marks to `secrets`.
pub fn mark(edits: &mut [Edit], redactor: &Redactor, secrets: &mut KnownSecrets) {
    let (mut loses_secret, mut gains_secret) = mark_swaps_with_references(edits, secrets);
    mark_moves_between_lists(edits);
    for edit in edits.iter_mut() {
        let hides = |side: &Option<Value>| side.as_ref().is_some_and(|value| holds_secret(value, redactor));
        let (old_hides, new_hides) = (hides(&edit.before), hides(&edit.after));
        loses_secret |= old_hides;
        gains_secret |= new_hides;
        if let (Some(before), Some(after)) = (&mut edit.before, &mut edit.after)
            && (old_hides || new_hides)
        {
            mark_both_sides(before, after, redactor, secrets);
        }
    }
    // A secret can also move, to a variable or flag of another name.
    for edit in edits {
        let moved = match (&edit.before, &edit.after) {
            (Some(removed), None) if gains_secret => removed,
            (None, Some(added)) if loses_secret => added,
            _ => continue,
        };
        let mut moved = moved.clone();
        moved.mark(Secrecy::InMarkedDocument);
        secrets.add_marked(&moved);
    }
}

/// When an environment variable changes from a literal to a `secretKeyRef`, or back, the literal is probably the
/// Secret's value. This marks it, and returns whether any reference is removed and whether any is added.
fn mark_swaps_with_references(edits: &mut [Edit], secrets: &mut KnownSecrets) -> (bool, bool) {
    let mut variable_paths: [HashSet<String>; 2] = Default::default();
    for edit in edits.iter() {
        for (side, variable_paths) in [&edit.before, &edit.after].into_iter().zip(&mut variable_paths) {
            let is_in_reference = edit.path.fields().any(is_reference);
            let is_whole = edit.before.is_none() || edit.after.is_none() || !is_in_reference;
            if is_whole && side.as_ref().is_some_and(|side| is_in_reference || holds_reference(side)) {
                variable_paths.insert(variable_path(edit));
            }
        }
    }
    let [lost, gained] = &variable_paths;
    if lost.is_empty() && gained.is_empty() {
        return (false, false);
    }
    for edit in edits {
        let (variable_path, is_value) = (variable_path(edit), edit.path.fields().next_back() == Some("value"));
        let is_swapped = |other: &Option<Value>| is_value || other.as_ref().is_some_and(holds_reference);
        let hides = [
            gained.contains(&variable_path) && is_swapped(&edit.after),
            lost.contains(&variable_path) && is_swapped(&edit.before),
        ];
        for (side, hides) in [&mut edit.before, &mut edit.after].into_iter().zip(hides) {
            let Some(literal) = side.as_mut().filter(|_| hides) else { continue };
            if let Some(text) =
                literal.scalar_text().filter(|text| !text.is_empty() && !placeholders::is_variable(text))
            {
                // A host or a region can move into a Secret too, and its copies elsewhere should stay visible.
                if spelling::random_parts(&text).next().is_some() || spelling::is_password_like(&text) {
                    secrets.add_guess(&text);
                }
                literal.mark(Secrecy::SecretData);
            }
        }
    }
    (!lost.is_empty(), !gained.is_empty())
}

/// Marks the literal of a variable that moves to a list of references, as from an ECS task's `environment` to its
/// `secrets`.
fn mark_moves_between_lists(edits: &mut [Edit]) {
    let mut referring: [HashSet<Text>; 2] = Default::default();
    for edit in edits.iter() {
        for (side, names) in [&edit.before, &edit.after].into_iter().zip(&mut referring) {
            side.iter().for_each(|side| referring_variables(key_of(edit), side, names));
        }
    }
    let [lost, gained] = &referring;
    if lost.is_empty() && gained.is_empty() {
        return;
    }
    for edit in edits {
        let key = Text::from(key_of(edit));
        for (side, names) in [(&mut edit.before, gained), (&mut edit.after, lost)] {
            side.iter_mut().for_each(|side| mark_variables(&key, side, names));
        }
    }
}

/// The last key of an edit's path, or an empty string for a list item.
fn key_of(edit: &Edit) -> &str {
    edit.path.0.last().and_then(Step::as_field).unwrap_or_default()
}

/// Collects the names of the variables that are read from a Secret. A name is either a `name` field, or a key in
/// capitals as under a chart's `envValueFrom`.
fn referring_variables(key: &str, value: &Value, names: &mut HashSet<Text>) {
    if let Some(name) = value.get("name").as_str()
        && (value.get("valueFrom").as_str().is_some()
            || ["valueFrom", "value_from"].iter().any(|key| holds_reference(value.get(key))))
    {
        names.insert(name.into());
    }
    if is_variable_name(key) && holds_reference(value) {
        names.insert(key.into());
    }
    value.items().iter().for_each(|item| referring_variables("", item, names));
    value.entries().for_each(|(key, member)| referring_variables(key, member, names));
}

fn is_variable_name(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_uppercase()) && !key.contains(|c: char| c.is_ascii_lowercase())
}

fn mark_variables(key: &str, value: &mut Value, names: &HashSet<Text>) {
    let is_literal =
        |value: &Value| value.scalar_text().is_some_and(|text| !text.is_empty() && !placeholders::is_variable(&text));
    if is_variable_name(key) && names.contains(key) && is_literal(value) {
        return value.mark(Secrecy::SecretData);
    }
    let is_moved =
        value.get("name").as_str().is_some_and(|name| names.contains(name)) && is_literal(value.get("value"));
    match value {
        Value::Map(map) if is_moved => map.entry("value").mark(Secrecy::SecretData),
        Value::Map(map) => map.iter_mut().for_each(|(key, member)| mark_variables(key, member, names)),
        Value::List(items) => items.iter_mut().for_each(|item| mark_variables("", item, names)),
        _ => {}
    }
}

fn is_reference(key: &str) -> bool {
    matches!(key, "secretKeyRef" | "secretRef" | "secret_key_ref" | "existingSecret" | "fromSecret" | "valueFromSecret")
}

fn holds_reference(value: &Value) -> bool {
    value.items().iter().any(holds_reference)
        || value.entries().any(|(key, member)| is_reference(key) && !member.is_empty() || holds_reference(member))
}

/// The path of the variable whose value, or whose source, an edit changes.
fn variable_path(edit: &Edit) -> String {
    let is_part = |step: &Step| {
        step.as_field()
            .is_some_and(|key| matches!(key, "valueFrom" | "value_from" | "value_source") || is_reference(key))
    };
    let steps = &edit.path.0;
    let is_value = steps.last().and_then(Step::as_field) == Some("value");
    let end = steps.iter().position(is_part).unwrap_or(steps.len() - usize::from(is_value));
    crate::report::Path(steps[..end].to_vec()).to_string()
}

fn holds_secret(value: &Value, redactor: &Redactor) -> bool {
    value
        .any_leaf(&mut |leaf| leaf.is_sensitive() || leaf.as_str().is_some_and(|text| !redactor.spans(text).is_empty()))
}

fn mark_both_sides(before: &mut Value, after: &mut Value, redactor: &Redactor, secrets: &mut KnownSecrets) {
    // A reference or placeholder that replaces a credential stays visible, because it is what the reviewer needs to
    // see.
    let is_swapped_for_reference = |secret: &Value, other: &Value| match secret {
        Value::Sensitive(Secrecy::Credential, _) => {
            holds_reference(other) || other.as_str().is_some_and(placeholders::is_placeholder)
        }
        Value::Sensitive(Secrecy::SecretData, _) => holds_reference(other),
        _ => false,
    };
    if is_swapped_for_reference(before, after) || is_swapped_for_reference(after, before) {
        return;
    }
    if let (Some(old), Some(new)) = (before.as_str(), after.as_str()) {
        let (old_spans, new_spans) = replaced_text::spans(old, new, redactor);
        for (text, spans) in [(old, old_spans), (new, new_spans)] {
            spans.into_iter().for_each(|span| secrets.add_guess(&text[span]));
        }
        if !before.is_sensitive() && !after.is_sensitive() {
            return;
        }
    }
    // The parts of the two values cannot be matched, as when a map replaces a string, so both are hidden whole.
    let secrecy = [&*before, &*after].into_iter().find_map(|side| match side {
        Value::Sensitive(secrecy, _) => Some(*secrecy),
        _ => None,
    });
    if !before.is_unknown() && !after.is_unknown() {
        before.mark(secrecy.unwrap_or(Secrecy::Marked));
        after.mark(secrecy.unwrap_or(Secrecy::Marked));
    }
}
