//! What is known about a place in an object: from the tables, from a CRD in the plan, or nothing.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;

use crate::kube::quantity::Quantity;
use crate::kube::schema::{self, Field, Holds, Shape, Type};
use crate::value::Value;

#[derive(Clone, Copy)]
pub enum Guide<'a> {
    Root(&'static Type),
    /// With the kind of the object that it is in.
    Field(&'static Field, &'static str),
    /// An item of a list, or a value of a map.
    Element(&'static Field, &'static str),
    /// The root of a custom resource, with its schema if the plan has it.
    CustomRoot(&'a Value),
    /// A node of a CRD's schema; `Null` where there is none.
    Custom(&'a Value),
    /// Another provider's attributes, where null and empty are the same.
    Attributes,
    /// A document, where every difference counts.
    Exact,
}

const UNKNOWN: Guide<'static> = Guide::Custom(&Value::Null);

impl<'a> Guide<'a> {
    fn holds(self) -> Option<Holds> {
        match self {
            Guide::Root(root) => Some(Holds::Object(root)),
            Guide::Field(field, _) if field.shape == Shape::Single => Some(field.holds()),
            Guide::Element(field, _) => Some(field.holds()),
            _ => None,
        }
    }

    pub fn member(self, key: &str) -> Self {
        let kind = match self {
            Guide::Root(root) => root.name(),
            Guide::Field(_, kind) | Guide::Element(_, kind) => kind,
            _ => "",
        };
        let in_type = |owner: Option<&'static Type>| {
            owner.and_then(|owner| owner.field(key)).map_or(UNKNOWN, |field| Guide::Field(field, kind))
        };
        match (self, self.holds()) {
            (_, Some(Holds::Object(owner))) => in_type(Some(owner)),
            (Guide::Field(field, _), _) if field.shape == Shape::Map => Guide::Element(field, kind),
            (Guide::CustomRoot(_), _) if key == "metadata" => in_type(schema::root("v1", "ConfigMap")),
            (Guide::CustomRoot(node) | Guide::Custom(node), _) => match node.get("properties").get(key) {
                Value::Null => Guide::Custom(node.get("additionalProperties")),
                property => Guide::Custom(property),
            },
            (Guide::Attributes | Guide::Exact, _) => self,
            _ => UNKNOWN,
        }
    }

    pub fn item(self) -> Self {
        match self {
            Guide::Field(field, kind) if field.shape == Shape::List => Guide::Element(field, kind),
            Guide::Custom(node) => Guide::Custom(node.get("items")),
            Guide::Attributes | Guide::Exact => self,
            _ => UNKNOWN,
        }
    }

    /// The fields that the schema identifies this list's items by.
    pub fn keys(self) -> Vec<&'a str> {
        match self {
            Guide::Field(field, _) => field.keys.clone(),
            Guide::Custom(node) => {
                node.get("x-kubernetes-list-map-keys").items().iter().filter_map(Value::as_str).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_set(self) -> bool {
        match self {
            Guide::Field(field, _) => field.is_set,
            Guide::Custom(node) => node.get("x-kubernetes-list-type").as_str() == Some("set"),
            _ => false,
        }
    }

    pub fn default(self) -> Option<&'a Value> {
        match self {
            Guide::Field(field, _) => field.default(),
            Guide::Custom(node) => Some(node.get("default")).filter(|default| !default.is_null()),
            _ => None,
        }
    }

    /// Whether the object is the same with this value as without.
    pub fn adds_nothing(self, value: &Value, parent: &Value) -> bool {
        let members_add_nothing = || value.entries().all(|(key, member)| self.member(key).adds_nothing(member, value));
        match (self, value) {
            (Guide::Exact, _) | (_, Value::Unknown) => false,
            (_, Value::Null | Value::ServerSet) => true,
            (Guide::Element(..), _) => false,
            (_, Value::List(items)) if items.is_empty() => true,
            (Guide::Attributes, _) => value.is_empty() || value.as_str() == Some(""),
            (Guide::Field(field, kind), _) if field.is_default_in(kind, value.plain(), parent) => true,
            (Guide::Field(field, _), Value::Map(_)) => {
                !field.empty_matters() && !matches!(self.holds(), Some(Holds::Any)) && members_add_nothing()
            }
            // In a custom resource `{}` often turns something on, as `selfSigned: {}` does.
            _ => self.default().is_some_and(|default| default == value.plain()),
        }
    }

    pub fn same_scalar(self, a: &Value, b: &Value) -> bool {
        match (a.plain(), b.plain()) {
            (Value::Unknown, _) | (_, Value::Unknown) => false,
            (a, b) if a == b => true,
            (Value::Number(a), Value::Number(b)) => (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64(),
            (a, b) if self.is_quantity() && Quantity::of(a).is_some() => Quantity::of(a) == Quantity::of(b),
            (a, b) => self.is_number_or_text() && a.scalar_text().is_some() && a.scalar_text() == b.scalar_text(),
        }
    }

    fn is_quantity(self) -> bool {
        match self {
            Guide::Custom(node) => {
                self.is_number_or_text() && node.get("pattern").as_str().is_some_and(|p| p.contains("KMGTPE"))
            }
            _ => matches!(self.holds(), Some(Holds::Quantity)),
        }
    }

    fn is_number_or_text(self) -> bool {
        match self {
            Guide::Custom(node) => node.get("x-kubernetes-int-or-string").is_true(),
            _ => matches!(self.holds(), Some(Holds::IntOrString)),
        }
    }

    /// Equal for values that mean the same, so that lists can be aligned.
    pub fn fingerprint(self, value: &Value) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        match value.plain() {
            Value::List(items) => items.iter().for_each(|item| self.item().fingerprint(item).hash(&mut hasher)),
            Value::Map(map) => {
                for (key, member) in map.iter().filter(|(key, member)| !self.member(key).adds_nothing(member, value)) {
                    (key, self.member(key).fingerprint(member)).hash(&mut hasher);
                }
            }
            scalar => match Quantity::of(scalar).filter(|_| self.is_quantity()) {
                Some(quantity) => quantity.hash(&mut hasher),
                None => scalar.scalar_text().hash(&mut hasher),
            },
        }
        hasher.finish()
    }

    /// A copy without the defaults that a typed resource spells out.
    pub fn without_defaults(self, value: &Value) -> Value {
        match value {
            Value::List(items) => Value::List(items.iter().map(|item| self.item().without_defaults(item)).collect()),
            Value::Map(map) => {
                let members = map.iter().map(|(key, member)| (key, member, self.member(key)));
                let is_idle =
                    |guide: &Self, member| matches!(guide, Guide::Field(field, _) if field.is_idle_false(member));
                let telling =
                    members.filter(|(_, member, guide)| !guide.adds_nothing(member, value) && !is_idle(guide, member));
                Value::Map(telling.map(|(key, member, guide)| (key, guide.without_defaults(member))).collect())
            }
            _ => value.clone(),
        }
    }
}
