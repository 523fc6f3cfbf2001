//! Models a strategic merge patch on a list whose items share a key. The patch tells items apart by one field only,
//! such as a port's number without its protocol, so it mixes those items up.

use foldhash::{HashMap, HashSet};

use super::{Method, apply, key_of};
use crate::diff::DiffedChange;
use crate::kube::schema::{Field, Shape, Type};
use crate::kube::workload::named;
use crate::objects::{Problem, ProblemKind};
use crate::report::{Path, Route, code, joined};
use crate::value::{Text, Value};

fn patch_key(item: &Value, list: &Field) -> Option<Text> {
    item.get(list.keys.first()?).scalar_text()
}

pub fn has_any(items: &[Value], list: &Field) -> bool {
    let mut seen = HashSet::default();
    items.len() > 1 && items.iter().filter_map(|item| patch_key(item, list)).any(|key| !seen.insert(key))
}

/// The items that share a key, in the live object and in the old and the new configuration.
type Group<'a> = [Vec<&'a Value>; 3];

pub fn patched(live: &[Value], old: &[Value], new: &[Value], list: &'static Field) -> Vec<Value> {
    let mut groups: HashMap<Text, Group> = HashMap::default();
    for (side, items) in [live, old, new].into_iter().enumerate() {
        for (key, item) in items.iter().filter_map(|item| Some((patch_key(item, list)?, item))) {
            groups.entry(key).or_default()[side].push(item);
        }
    }
    let mut patched = Vec::new();
    for item in new.iter().chain(live) {
        match patch_key(item, list) {
            Some(key) => patched.extend(groups.remove(&key).into_iter().flat_map(|group| patched_group(&group, list))),
            None => patched.push(item.clone()),
        }
    }
    patched
}

/// The patch pairs a group's items from the last one back. It then deletes them all, or edits only the first.
fn patched_group([live, old, new]: &Group, list: &'static Field) -> Vec<Value> {
    let (mut dropped, mut written) = (Value::Null, Value::Null);
    for (old, new) in old.iter().rev().zip(new.iter().rev()) {
        merge_into(&mut dropped, &without(old, new, &|_, _| true));
    }
    let paired = live.iter().rev().copied().chain(std::iter::repeat(&Value::Null));
    for (new, live) in new.iter().rev().zip(paired) {
        merge_into(&mut written, &without(new, live, &|new, live| new.plain() == live.plain()));
    }
    let mut items: Vec<Value> = live.iter().copied().cloned().collect();
    if old.len() > new.len() {
        // An edit survives the delete, as an item of its own, only if the patch lists it before the delete.
        if dropped.is_null() {
            return Vec::new();
        }
        items.clear();
    }
    if let Some((key, item)) = list.keys.first().zip(new.first()) {
        written.set(key, item.get(key).clone());
        items.resize_with(items.len().max(1), Value::default);
        if let [only] = new[..]
            && live.len() <= 1
            && old.len() <= 1
        {
            apply(&mut items[0], old.first().unwrap_or(&&Value::Null), only, list.inner(), Method::StrategicPatch);
        } else {
            apply(&mut items[0], &dropped, &written, list.inner(), Method::ServerSideApply);
        }
    }
    items
}

/// The fields of `value` that `other` lacks, or has with a value that `is_alike` rejects.
fn without(value: &Value, other: &Value, is_alike: &dyn Fn(&Value, &Value) -> bool) -> Value {
    match (value, other) {
        (_, Value::Null) => value.clone(),
        (Value::Map(_), Value::Map(_)) => {
            let members = value.entries().map(|(name, member)| (name, without(member, other.get(name), is_alike)));
            let rest = Value::Map(members.filter(|(_, member)| !member.is_null()).collect());
            if rest.is_empty() { Value::Null } else { rest }
        }
        _ if is_alike(value, other) => Value::Null,
        _ => value.clone(),
    }
}

fn merge_into(target: &mut Value, more: &Value) {
    if !more.is_null() {
        apply(target, &Value::Null, more, None, Method::ServerSideApply);
    }
}

/// Items of the new configuration that the patched object, `stored`, does not have.
pub fn problems(change: &DiffedChange, live: &Value, stored: &Value, root: &'static Type) -> Vec<Problem> {
    let mut found = Vec::new();
    let sides = Sides { live, old: change.before(), new: change.after(), stored };
    sides.walk(&Path::default(), root, change.route, &mut found);
    found
}

#[derive(Clone, Copy)]
struct Sides<'a> {
    live: &'a Value,
    old: &'a Value,
    new: &'a Value,
    stored: &'a Value,
}

impl<'a> Sides<'a> {
    fn map(self, step: impl Fn(&'a Value) -> &'a Value) -> Self {
        Sides { live: step(self.live), old: step(self.old), new: step(self.new), stored: step(self.stored) }
    }

    fn walk(self, path: &Path, of: &'static Type, route: Route, found: &mut Vec<Problem>) {
        for (name, _) in self.new.entries().filter(|(name, new)| *new != self.old.get(name)) {
            let Some((field, inner)) = of.field(name).and_then(|field| Some((field, field.inner()?))) else { continue };
            let (sides, path) = (self.map(|side| side.get(name)), path.with(name));
            match field.shape {
                Shape::Single => sides.walk(&path, inner, route, found),
                Shape::List if [sides.old, sides.new].iter().any(|side| has_any(side.items(), field)) => {
                    found.extend(sides.problem(path, field, route));
                }
                // Containers are the only keyed list whose items hold further keyed lists.
                Shape::List if inner.name() == "Container" => {
                    for item in sides.new.items() {
                        let has_same_name = |other: &&Value| other.get("name") == item.get("name");
                        let sides = sides.map(|side| side.items().iter().find(has_same_name).unwrap_or(&Value::Null));
                        sides.walk(&path.with(named(item)), inner, route, found);
                    }
                }
                _ => {}
            }
        }
    }

    fn problem(self, path: Path, list: &'static Field, route: Route) -> Option<Problem> {
        let keys = |side: &Value| side.items().iter().filter_map(|item| key_of(item, list)).collect::<HashSet<_>>();
        let (had, has) = (keys(self.live), keys(self.stored));
        let missing = self.new.items().iter().filter_map(|item| Some((item, key_of(item, list)?)));
        let (lost, absent): (Vec<_>, Vec<_>) =
            missing.filter(|(_, key)| !has.contains(key)).partition(|(_, key)| had.contains(key));
        let (kind, verb, items) = if lost.is_empty() {
            (ProblemKind::Ignored, "does not get", absent)
        } else {
            (ProblemKind::Lost, "loses", lost)
        };
        let describe = |(item, _): (&Value, _)| {
            let part = |name: &&str| match item.get(name) {
                Value::Null => list.inner()?.field(name)?.default().map(Value::to_string),
                value => Some(value.to_string()),
            };
            code(list.keys.iter().filter_map(part).collect::<Vec<_>>().join("/"))
        };
        let items = Some(joined(items.into_iter().map(describe).collect(), "and")).filter(|items| !items.is_empty())?;
        let description = format!(
            "{verb} {items}, because the patch tells the list's items apart only by {}",
            code(list.keys.first()?)
        );
        let fix = match route {
            Route::Helm => {
                "Upgrade once with `force_update = true`, if the chart has no Job and no PersistentVolumeClaim. \
                 Otherwise, correct the list with `kubectl edit` right after the upgrade."
            }
            _ => "Set `server_side_apply = true`, which merges such a list correctly.",
        };
        Some(Problem::new(kind, path, description, fix))
    }
}
