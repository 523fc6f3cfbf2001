//! Follows the schema down while the diff walks an object, and answers questions about the current field: its default,
//! its list keys, and which spellings are equal. The schema comes from the built-in tables or from a CRD in the plan.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;

use crate::kube::quantity::Quantity;
use crate::kube::schema::{self, Field, Holds, Shape, Type};
use crate::objects::ObjectChange;
use crate::report::Route;
use crate::value::Value;

/// A position in an object's schema.
#[derive(Clone, Copy)]
pub enum SchemaCursor<'a> {
    /// The root of a built-in kind.
    Root(&'static Type),
    /// A field of a built-in type, and the kind of the object that the field is in.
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

const UNKNOWN: SchemaCursor<'static> = SchemaCursor::Custom(&Value::Null);

impl<'a> SchemaCursor<'a> {
    /// The cursor at the root of a change's object. `crd_schema` is called only for a custom resource.
    pub fn at_root(change: &ObjectChange, crd_schema: impl FnOnce() -> Option<&'a Value>) -> Self {
        let api_version = change.latest().body.get("apiVersion").as_str().unwrap_or_default();
        match (change.route, schema::root(api_version, change.kind())) {
            (Route::Other, _) => SchemaCursor::Attributes,
            (Route::HelmRelease, _) => SchemaCursor::Exact,
            (_, Some(root)) => SchemaCursor::Root(root),
            _ => SchemaCursor::CustomRoot(crd_schema().unwrap_or(&Value::Null)),
        }
    }

    pub(super) fn of_built_in(object: &Value) -> Option<Self> {
        schema::root(object.get("apiVersion").as_str()?, object.get("kind").as_str()?).map(SchemaCursor::Root)
    }

    fn holds(self) -> Option<Holds> {
        match self {
            SchemaCursor::Root(root) => Some(Holds::Object(root)),
            SchemaCursor::Field(field, _) if field.shape == Shape::Single => Some(field.holds()),
            SchemaCursor::Element(field, _) => Some(field.holds()),
            _ => None,
        }
    }

    /// The cursor for a member of this map.
    pub fn member(self, key: &str) -> Self {
        let kind = match self {
            SchemaCursor::Root(root) => root.name(),
            SchemaCursor::Field(_, kind) | SchemaCursor::Element(_, kind) => kind,
            _ => "",
        };
        let in_type = |owner: Option<&'static Type>| {
            owner.and_then(|owner| owner.field(key)).map_or(UNKNOWN, |field| SchemaCursor::Field(field, kind))
        };
        match (self, self.holds()) {
            (_, Some(Holds::Object(owner))) => in_type(Some(owner)),
            (SchemaCursor::Field(field, _), _) if field.shape == Shape::Map => SchemaCursor::Element(field, kind),
            (SchemaCursor::CustomRoot(_), _) if key == "metadata" => in_type(schema::root("v1", "ConfigMap")),
            (SchemaCursor::CustomRoot(node) | SchemaCursor::Custom(node), _) => match node.get("properties").get(key) {
                Value::Null => SchemaCursor::Custom(node.get("additionalProperties")),
                property => SchemaCursor::Custom(property),
            },
            (SchemaCursor::Attributes | SchemaCursor::Exact, _) => self,
            _ => UNKNOWN,
        }
    }

    /// The cursor for the items of this list.
    pub fn item(self) -> Self {
        match self {
            SchemaCursor::Field(field, kind) if field.shape == Shape::List => SchemaCursor::Element(field, kind),
            SchemaCursor::Custom(node) => SchemaCursor::Custom(node.get("items")),
            SchemaCursor::Attributes | SchemaCursor::Exact => self,
            _ => UNKNOWN,
        }
    }

    /// The fields that the schema identifies this list's items by.
    pub fn keys(self) -> Vec<&'a str> {
        match self {
            SchemaCursor::Field(field, _) => field.keys.clone(),
            SchemaCursor::Custom(node) => {
                node.get("x-kubernetes-list-map-keys").items().iter().filter_map(Value::as_str).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_set(self) -> bool {
        match self {
            SchemaCursor::Field(field, _) => field.is_set,
            SchemaCursor::Custom(node) => node.get("x-kubernetes-list-type").as_str() == Some("set"),
            _ => false,
        }
    }

    /// Whether one field manager owns all of `value`, which is at this place. A CRD's list is atomic by default.
    pub fn is_atomic(self, value: &Value) -> bool {
        match self {
            SchemaCursor::Field(field, _) => field.is_atomic,
            SchemaCursor::Custom(node) if matches!(value, Value::List(_)) => {
                !matches!(node.get("x-kubernetes-list-type").as_str(), Some("map" | "set"))
            }
            SchemaCursor::Custom(node) => node.get("x-kubernetes-map-type").as_str() == Some("atomic"),
            _ => false,
        }
    }

    pub fn default(self) -> Option<&'a Value> {
        match self {
            SchemaCursor::Field(field, _) => field.default(),
            SchemaCursor::Custom(node) => Some(node.get("default")).filter(|default| !default.is_null()),
            _ => None,
        }
    }

    /// Whether the object is the same with this value as without.
    pub fn adds_nothing(self, value: &Value, parent: &Value) -> bool {
        let members_add_nothing = || value.entries().all(|(key, member)| self.member(key).adds_nothing(member, value));
        match (self, value) {
            (SchemaCursor::Exact, _) | (_, Value::Unknown) => false,
            (_, Value::Null | Value::ServerSet) => true,
            (SchemaCursor::Element(..), _) => false,
            (_, Value::List(items)) if items.is_empty() => true,
            (SchemaCursor::Attributes, _) => value.is_empty() || value.as_str() == Some(""),
            (SchemaCursor::Field(field, kind), _) if field.is_default_in(kind, value.plain(), parent) => true,
            (SchemaCursor::Field(field, _), Value::Map(_)) => {
                !field.empty_matters() && !matches!(self.holds(), Some(Holds::Any)) && members_add_nothing()
            }
            // In a custom resource `{}` often turns something on, as `selfSigned: {}` does.
            _ => self.default().is_some_and(|default| default == value.plain()),
        }
    }

    /// Whether two scalars mean the same in this field.
    pub fn same_scalar(self, a: &Value, b: &Value) -> bool {
        match (a.plain(), b.plain()) {
            (Value::Unknown, _) | (_, Value::Unknown) => false,
            (a, b) if a == b => true,
            (a, b) if self.is_amount(a, b) => self.same_amount(a, b),
            (a, b) => self.is_number_or_text() && a.scalar_text().is_some() && a.scalar_text() == b.scalar_text(),
        }
    }

    /// Whether two values are one number or quantity in two spellings, such as `1` and `1.0`, or `1Gi` and `1024Mi`.
    pub(super) fn same_amount(self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Number(a), Value::Number(b)) => (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64(),
            _ => self.is_amount(a, b) && Quantity::of(a) == Quantity::of(b),
        }
    }

    fn is_amount(self, a: &Value, b: &Value) -> bool {
        matches!((a, b), (Value::Number(_), Value::Number(_))) || self.is_quantity() && Quantity::of(a).is_some()
    }

    fn is_quantity(self) -> bool {
        match self {
            SchemaCursor::Custom(node) => {
                self.is_number_or_text() && node.get("pattern").as_str().is_some_and(|p| p.contains("KMGTPE"))
            }
            _ => matches!(self.holds(), Some(Holds::Quantity)),
        }
    }

    fn is_number_or_text(self) -> bool {
        match self {
            SchemaCursor::Custom(node) => node.get("x-kubernetes-int-or-string").is_true(),
            _ => matches!(self.holds(), Some(Holds::IntOrString)),
        }
    }

    /// A hash that is equal for values that mean the same, so that lists can be aligned.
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
                let is_redundant = |cursor: &Self, member| matches!(cursor, SchemaCursor::Field(field, _) if field.is_redundant_false(member));
                let kept = members
                    .filter(|(_, member, cursor)| !cursor.adds_nothing(member, value) && !is_redundant(cursor, member));
                Value::Map(kept.map(|(key, member, cursor)| (key, cursor.without_defaults(member))).collect())
            }
            _ => value.clone(),
        }
    }
}
