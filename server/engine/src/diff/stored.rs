//! Where two stored objects differ. Unlike a diff for people, it goes down to the leaves, and order always counts.

use crate::kube::quantity::Quantity;
use crate::kube::schema::{self, Field, Holds, Shape};
use crate::kube::workload::named;
use crate::objects::{Objection, Sort};
use crate::report::{Path, Step};
use crate::value::Value;

pub struct Difference<'a> {
    pub path: Path,
    pub before: &'a Value,
    pub after: &'a Value,
}

impl Difference<'_> {
    /// False where the two sides may turn out equal.
    pub fn is_certain(&self) -> bool {
        !self.after.is_unknown() && !matches!(self.before, Value::Unknown | Value::ServerSet)
    }
}

pub fn between<'a>(before: &'a Value, after: &'a Value) -> Vec<Difference<'a>> {
    let mut walk = Walk { root: after, path: Path::default(), found: Vec::new() };
    walk.values(before, after);
    walk.found
}

struct Walk<'a> {
    root: &'a Value,
    path: Path,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'a> {
    fn below(&mut self, step: impl FnOnce() -> Step, before: &'a Value, after: &'a Value) {
        if before != after {
            self.path.0.push(step());
            self.values(before, after);
            self.path.0.pop();
        }
    }

    fn values(&mut self, before: &'a Value, after: &'a Value) {
        let count = self.found.len();
        let differs = match (before.plain(), after.plain()) {
            (old, Value::ServerSet) => old.is_null(),
            (Value::Map(_), Value::Map(_) | Value::Null) | (Value::Null, Value::Map(_)) => {
                let added = after.entries().filter(|(key, _)| before.get(key).is_null());
                for (key, _) in before.entries().chain(added) {
                    self.below(|| key.into(), before.get(key), after.get(key));
                }
                self.found.len() == count && before.is_null() != after.is_null()
            }
            (Value::List(old), Value::List(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    let is_named = new.get("name").as_str().is_some() && old.get("name") == new.get("name");
                    self.below(|| if is_named { named(new) } else { Step::Index(index) }, old, new);
                }
                false
            }
            (Value::Number(old), Value::Number(new)) => old.as_f64() != new.as_f64(),
            (old, new) => old != new && !self.is_same_amount(old, new),
        };
        if differs {
            self.found.push(Difference { path: self.path.clone(), before, after });
        }
    }

    fn is_same_amount(&self, before: &Value, after: &Value) -> bool {
        Quantity::of(before).is_some_and(|amount| Some(amount) == Quantity::of(after))
            && self.field().is_some_and(|field| matches!(field.holds(), Holds::Quantity))
    }

    fn field(&self) -> Option<&'static Field> {
        let mut of = schema::root(self.root.get("apiVersion").as_str()?, self.root.get("kind").as_str()?)?;
        for name in self.path.fields() {
            let field = of.field(name)?;
            match field.inner() {
                Some(inner) if field.shape != Shape::Map => of = inner,
                _ => return Some(field),
            }
        }
        None
    }
}

/// Leaves out the fields that the server certainly drops.
pub fn drop_unknown_fields(differences: &mut Vec<Difference>, objections: &[Objection]) {
    let is_dropped =
        |objection: &&Objection| matches!(objection.sort, Sort::UnknownField { .. }) && objection.doubt.is_none();
    for dropped in objections.iter().filter(is_dropped) {
        let depth = dropped.path.fields().count();
        differences.retain(|difference| !difference.path.fields().take(depth).eq(dropped.path.fields()));
    }
}

/// `None` where the path leads into a string, or to a list item that cannot be told.
pub fn find<'a>(object: &'a Value, path: &Path) -> Option<&'a Value> {
    path.0.iter().try_fold(object, |value, step| match (step, value) {
        (_, Value::Unknown) => Some(value),
        (Step::Field(name), Value::Map(_) | Value::Null) => Some(value.get(name)),
        (Step::Index(at), Value::List(items)) => items.get(*at),
        (Step::Item(key), Value::List(items)) => items.iter().find(|item| {
            key.iter().all(|(name, part)| item.get(name).scalar_text().is_some_and(|own| own == part.to_string()))
        }),
        _ => None,
    })
}
