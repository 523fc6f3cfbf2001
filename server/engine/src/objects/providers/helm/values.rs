//! Merges a release's values as the provider does: `values` in order, then `set`, `set_list` and `set_sensitive`.

use super::set::{Assignments, Refusal};
use super::strvals::{Fault, Typing};
use crate::kube::workload::named;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Sides;
use crate::report::{HIDDEN_PART, Path, Step, code};
use crate::secrets::{self, KnownSecrets};
use crate::value::yaml::go::{self, Unreadable};
use crate::value::{Map, Secrecy, Value};

const LAYERS: [&str; 4] = ["values", "set", "set_list", "set_sensitive"];

/// Takes out the entries that are known only after apply, and names their attributes. Their old
/// counterparts go too, or what those set would read as removed.
pub fn set_unknown_aside(sides: &mut Sides, secrets: &mut KnownSecrets) -> Vec<String> {
    let is_unknown = |entry: &Value| entry.is_unknown() || entry.get("name").is_unknown();
    let mut attributes = Vec::new();
    for attribute in LAYERS {
        let entries = sides.after.get(attribute);
        if !entries.is_unknown() && !entries.items().iter().any(is_unknown) {
            continue;
        }
        attributes.push(code(attribute));
        let (mut old, new) = (sides.before.take(attribute), sides.after.take(attribute));
        secrets::mark_credentials(&mut old, secrets);
        let is_aligned = attribute == "values" && old.items().len() == new.items().len();
        let is_compared = |at: usize, entry: &Value| match is_aligned {
            true => !is_unknown(&new.items()[at]),
            false if attribute == "values" => new.items().contains(entry),
            false => new.items().iter().any(|other| other.get("name").plain() == entry.get("name").plain()),
        };
        if !sides.before.is_null() {
            let compared = old.items().iter().enumerate().filter(|(at, entry)| is_compared(*at, entry));
            sides.before.set(attribute, Value::List(compared.map(|(_, entry)| entry.clone()).collect()));
        }
        sides
            .after
            .set(attribute, Value::List(new.items().iter().filter(|entry| !is_unknown(entry)).cloned().collect()));
    }
    attributes
}

/// For rendering, takes each entry that is known only after apply to be as it was. Returns whether there was one.
pub fn assume_unchanged_where_unknown(sides: &mut Sides) -> bool {
    let is_unknown = |entry: &Value| entry.is_unknown() || entry.get("name").is_unknown();
    let mut is_partial = false;
    for attribute in LAYERS {
        let (old, Some(new)) = (sides.before.get(attribute), sides.after.get_mut(attribute)) else { continue };
        if new.is_unknown() {
            (*new, is_partial) = (old.clone(), true);
        }
        let known: Vec<Value> = new.items().iter().filter(|entry| !is_unknown(entry)).cloned().collect();
        let is_aligned = old.items().len() == new.items().len();
        let mut left_over = old.items().iter().filter(|entry| !known.contains(entry));
        for (index, entry) in new.items_mut().iter_mut().enumerate().filter(|(_, entry)| is_unknown(entry)) {
            let former = if is_aligned { old.items().get(index) } else { left_over.next() };
            (*entry, is_partial) = (former.cloned().unwrap_or_default(), true);
        }
    }
    is_partial
}

/// What affects how a release's values are merged.
#[derive(Clone, Copy)]
pub struct Merging {
    /// Provider 2.x applies `set` in no evident order, and drops a list's empty items.
    pub is_version_2: bool,
    /// Some entries are known only after apply.
    pub is_partial: bool,
    /// The values go to Helm and not into a Report, so the numbers from a file become floats, as in the provider.
    pub is_for_helm: bool,
}

#[derive(Default)]
pub struct Merged {
    pub values: Value,
    pub notes: Vec<String>,
    /// What the provider refuses before it reaches the cluster.
    pub problems: Vec<Problem>,
}

/// Takes the attributes that hold values out of `attributes`, and merges them.
pub fn effective(attributes: &mut Value, merging: Merging, secrets: &mut KnownSecrets) -> Merged {
    let mut merged = Merged { values: Value::Map(Map::default()), ..Merged::default() };
    for (position, file) in attributes.take("values").items().iter().enumerate() {
        merged.add_file(position, file);
    }
    if merging.is_for_helm {
        numbers_to_floats(&mut merged.values);
    }
    let count = LAYERS[1..].iter().map(|attribute| attributes.get(attribute).items().len()).sum();
    let is_whole = merged.notes.is_empty();
    let mut assignments = Assignments::new(std::mem::take(&mut merged.values), count);
    for &attribute in &LAYERS[1..] {
        let order_counts = merging.is_version_2 && attributes.get(attribute).items().len() > 1;
        for entry in attributes.take(attribute).items_mut() {
            let mut value = entry.take("value");
            if attribute == "set_sensitive" {
                value.unmark();
                value.mark(Secrecy::Marked);
                secrets.add_leaves(&value);
            }
            if let Value::List(items) = &mut value {
                items.retain(|item| !merging.is_version_2 || item.as_str() != Some(""));
            }
            let Some(name) = entry.get("name").as_str() else { continue };
            // A whole entry that is marked shows its name, as a marked document shows its keys.
            let is_value_marked = attribute == "set_sensitive" || value.holds_sensitive();
            let is_name_hidden = entry.get("name").is_sensitive() && !is_value_marked && !merging.is_for_helm;
            let name = if is_name_hidden { HIDDEN_PART } else { name };
            let outcome = match entry.get("type").as_str() {
                _ if attribute == "set_list" => assignments.assign_list(name, &value),
                Some("literal") => assignments.assign_literal(name, &value),
                Some("string") => assignments.assign(name, &value, Typing::String),
                _ => assignments.assign(name, &value, Typing::Auto),
            };
            let Err(refusal) = outcome else { continue };
            let is_unsure = refusal == Refusal::Obstructed && (merging.is_partial || order_counts || !is_whole);
            let path = Path::dotted(attribute).with(named(entry));
            merged.problems.push(problem(path, refusal).doubted(is_unsure.then_some(Doubt::Possible)));
        }
    }
    Merged { values: if is_whole { assignments.into_values() } else { Value::Unknown }, ..merged }
}

impl Merged {
    fn add_file(&mut self, position: usize, file: &Value) {
        let (description, fix) = match file.as_str().map(go::first_document) {
            None | Some(Ok(Value::Null)) => return,
            Some(Ok(mut document @ Value::Map(_))) => {
                if file.is_sensitive() {
                    document.mark(Secrecy::InMarkedDocument);
                }
                return merge(&mut self.values, document);
            }
            Some(Ok(_)) => {
                ("is not a YAML map".to_owned(), "Pass the file's content, as with `file()`, and not the file's name.")
            }
            Some(Err(Unreadable { error, is_refused })) => {
                self.notes.push(format!("An entry of `values` cannot be read, and is not shown: {error}."));
                if !is_refused {
                    return;
                }
                (format!("cannot be read, because {error}"), "Correct that line, or write the entry with `yamlencode`.")
            }
        };
        let path = Path::dotted("values").with(Step::Index(position));
        self.problems.push(Problem::new(ProblemKind::Invalid, path, description, fix));
    }
}

/// The problem quotes no part of the value, which may be secret.
fn problem(path: Path, refusal: Refusal) -> Problem {
    let escape = r#"Put a backslash before each comma and brace, as `replace(VALUE, "/[,{}\\\\]/", "\\$0")` does, or move the value to `values` with `yamlencode`."#;
    let (description, fix) = match refusal {
        Refusal::Syntax(Fault::NameWithoutValue) => {
            ("has a comma or a closing brace, after which Helm expects another `name=value`", escape)
        }
        Refusal::Syntax(Fault::UnclosedList) => {
            ("begins with a brace, which Helm takes for a list that is never closed", escape)
        }
        Refusal::Syntax(Fault::BadIndex) => (
            "has brackets that Helm cannot read as the index of a list",
            "Use a form such as `hosts[0].name`, or move the value to `values` with `yamlencode`.",
        ),
        Refusal::Syntax(Fault::TooDeep) => {
            ("is nested more deeply than Helm allows", "Move the value to `values` with `yamlencode`.")
        }
        Refusal::Obstructed => (
            "leads through a value that is already set to another type, or to `null`",
            "Remove the earlier value, or set both in `values`.",
        ),
        Refusal::NotYaml => {
            ("has the type `literal`, and is not valid YAML", "Wrap the value in `jsonencode`, which quotes it.")
        }
    };
    Problem::new(ProblemKind::Invalid, path, description, fix)
}

/// Go reads every number of a YAML file as a float, so a template prints 1000000 from a file as `1e+06`.
pub fn numbers_to_floats(value: &mut Value) {
    match value {
        Value::Number(number) => {
            *number = number.as_f64().and_then(serde_json::Number::from_f64).unwrap_or(number.clone())
        }
        Value::List(items) => items.iter_mut().for_each(numbers_to_floats),
        Value::Map(map) => map.iter_mut().for_each(|(_, member)| numbers_to_floats(member)),
        Value::Sensitive(_, inner) => numbers_to_floats(inner),
        _ => {}
    }
}

/// Maps merge by key; anything else replaces what was there.
pub fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Map(base), Value::Map(over)) => {
            // One by one, new keys would each move the rest of the map.
            let mut new = Vec::new();
            for (key, value) in over {
                match base.get_mut(&key) {
                    Some(old) => merge(old, value),
                    None => new.push((key, value)),
                }
            }
            if !new.is_empty() {
                *base = std::mem::take(base).into_iter().chain(new).collect();
            }
        }
        (base, over) => *base = over,
    }
}
