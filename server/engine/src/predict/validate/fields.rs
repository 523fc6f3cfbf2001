//! Walks an object along with its schema, to find unknown fields, values of the wrong type, and values that break a
//! constraint in the generated table.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::by_type::check_type;
use super::check::Check;
use super::cursor::Cursor;
use super::dropped_fields;
use super::misplaced::{self, Outer};
use crate::kube::quantity::Quantity;
use crate::kube::schema::{self, Field, Holds, Shape, Type};
use crate::kube::syntax::Syntax;
use crate::kube::tsv::{rows, words};
use crate::objects::Doubt;
use crate::predict::merge;
use crate::report::code;
use crate::value::Value;

/// Indexed by [`Type::number`].
static CONSTRAINTS: LazyLock<Vec<Vec<Constraint>>> = LazyLock::new(load);

const TIMES: [&str; 3] = ["acquireTime", "renewTime", "timeAdded"];

struct Constraint {
    field: &'static Field,
    requirement: Requirement,
    /// Kinds in which the server does not check it.
    except: &'static str,
}

enum Requirement {
    Required,
    NotNegative,
    NotZero,
    /// Unlike in most fields, an empty string does not mean that the field is left out.
    NotEmpty,
    AtMost(i64),
    /// In bytes.
    Longest(usize),
    OneOf(Vec<&'static str>),
    Syntax(Syntax),
}

fn load() -> Vec<Vec<Constraint>> {
    let mut by_type: Vec<Vec<Constraint>> = Vec::new();
    for [id, name, requirement, except] in rows(include_str!("../../../tables/constraints.tsv")) {
        let requirement = match requirement.split_once(' ') {
            Some(("one-of", choices)) => Some(Requirement::OneOf(words(choices).collect())),
            Some(("longest", bytes)) => bytes.parse().ok().map(Requirement::Longest),
            Some((_, most)) => most.parse().ok().map(Requirement::AtMost),
            None if requirement == "required" => Some(Requirement::Required),
            None if requirement == "not-negative" => Some(Requirement::NotNegative),
            None if requirement == "not-zero" => Some(Requirement::NotZero),
            None if requirement == "not-empty" => Some(Requirement::NotEmpty),
            None => Syntax::named(requirement).map(Requirement::Syntax),
        };
        let Some(of) = schema::type_by_id(id) else { continue };
        by_type.resize_with(by_type.len().max(of.number() + 1), Vec::new);
        by_type[of.number()].extend(of.field(name).zip(requirement).map(|(field, requirement)| Constraint {
            field,
            requirement,
            except,
        }));
    }
    by_type
}

/// Validates the object at `at`, skipping the members that are the same in `old`.
pub fn walk(check: &mut Check, at: &Cursor, old: &Value, of: &'static Type, outer: Option<&Outer>) {
    let here = Outer { at, of, outer };
    for (name, member) in at.entries("") {
        let old = old.get(name);
        if member.value == old || member.value.is_null() {
            continue;
        }
        let Some(field) = of.field(name) else {
            misplaced::unknown_field(check, &member, name, &here);
            continue;
        };
        match (field.shape, member.value) {
            (_, Value::Null | Value::Unknown | Value::ServerSet) => {}
            _ if !field.is_dropped(member.value) && dropped_fields::is_dropped(check, &member, field) => {}
            (Shape::Single, _) => element(check, &member, old, field, &here),
            (Shape::List, Value::List(_)) => items(check, &member, old, field, &here),
            (Shape::Map, Value::Map(_)) => {
                member.entries("").for_each(|(_, entry)| element(check, &entry, &Value::Null, field, &here))
            }
            // A marked document may stand for the whole container.
            (_, Value::Sensitive(..)) => {}
            (Shape::List, _) => drop(check.refuse(&member, "must be a list", "Write the value as a list.")),
            (Shape::Map, _) => drop(check.refuse(&member, "must be a map", "Write the value as a map.")),
        }
    }
    for constraint in CONSTRAINTS.get(of.number()).into_iter().flatten() {
        let Constraint { field, requirement, except } = constraint;
        let is_relevant =
            matches!(requirement, Requirement::Required) == at.value.get(field.name).is_empty() || at.lacks(field.name);
        if !is_relevant
            || words(except).any(|kind| kind == check.kind)
            || dropped_fields::dropped(check, field).is_some()
        {
            continue;
        }
        match (requirement, field.shape) {
            (Requirement::Required, _) => check.require(at, field.name, ""),
            (_, Shape::Single) => requirement.check(check, &at.get(field.name)),
            (Requirement::OneOf(_), Shape::List)
                if at.items(field.name).any(|item| item.value.as_str() == Some("")) =>
            {
                check.refuse(&at.get(field.name), "holds an empty string", "Remove that item.");
            }
            (_, Shape::List) => at.items(field.name).for_each(|item| requirement.check(check, &item)),
            (_, Shape::Map) => at.entries(field.name).for_each(|(_, entry)| requirement.check(check, &entry)),
        }
    }
    check_type(check, at, of.name());
}

impl Requirement {
    fn check(&self, check: &mut Check, at: &Cursor) {
        let fix = match (self, at.value.as_i64()) {
            (Requirement::OneOf(choices), _) => {
                let count = check.found.len();
                check.one_of(at, choices);
                // A newer Kubernetes may have more choices, but none that differs only in case.
                let may_be_new = check.is_newer()
                    && at.text("").is_some_and(|text| !choices.iter().any(|it| it.eq_ignore_ascii_case(text)));
                return check.found[count..].iter_mut().for_each(|it| it.doubt = may_be_new.then_some(Doubt::Possible));
            }
            (Requirement::Syntax(syntax), _) => return check.syntax(at, *syntax),
            (Requirement::NotEmpty, _) if at.value.as_str() == Some("") => {
                check.refuse(at, "cannot be an empty string", "Leave it out when it has no value.");
                return;
            }
            (Requirement::Longest(most), _) if at.text("").is_some_and(|text| text.len() > *most) => {
                check.refuse(at, format_args!("is longer than {most} bytes"), "Shorten the value.");
                return;
            }
            (Requirement::NotNegative, Some(..0)) => "Use a number that is not negative.".into(),
            (Requirement::NotZero, Some(0)) => "Use a number above 0.".into(),
            (Requirement::AtMost(511), Some(512..)) => {
                "Use a mode up to octal 0777, which is 511 in JSON and HCL.".into()
            }
            (Requirement::AtMost(most), Some(number)) if number > *most => format!("Use a number up to {most}."),
            _ => return,
        };
        check.refuse(at, format_args!("cannot be {}", code(at.value)), fix);
    }
}

fn items(check: &mut Check, list: &Cursor, old: &Value, field: &'static Field, outer: &Outer) {
    for (position, item) in list.items("").enumerate() {
        let old = old.items().get(position).unwrap_or(&Value::Null);
        if item.value != old {
            element(check, &item, old, field, outer);
        }
    }
    if check.is_server_side && !field.keys.is_empty() && list.value.items().len() > 1 {
        let mut seen = foldhash::HashSet::default();
        for item in list.items("").filter(|item| merge::key_of(item.value, field).is_some_and(|key| !seen.insert(key)))
        {
            check.malformed.push(item.path());
            check.refuse(
                &item,
                "is in the list twice, which server-side apply refuses",
                "Change or remove one of the duplicates.",
            );
        }
    }
}

fn element(check: &mut Check, at: &Cursor, old: &Value, field: &'static Field, outer: &Outer) {
    let (wanted, fix) = match (field.holds(), at.value.plain()) {
        (Holds::Any, _) | (_, Value::Null | Value::Unknown | Value::ServerSet) => return,
        // A CRD's schema is large, and `structural` checks it.
        (Holds::Object(of), Value::Map(_)) if of.name() == "JSONSchemaProps" => return,
        (Holds::Object(of), Value::Map(_)) => return walk(check, at, old, of, Some(outer)),
        (Holds::String, Value::String(text)) if field.is_bytes && !is_base64(text) => {
            ("base64", "Encode the value as base64.")
        }
        (Holds::String, Value::String(text))
            if TIMES.contains(&field.name) && text.as_bytes().get(10) != Some(&b'T') =>
        {
            ("a timestamp", "Use the RFC 3339 format, such as `2030-01-31T12:00:00Z`.")
        }
        (Holds::String | Holds::IntOrString, Value::String(_)) => return,
        (Holds::Integer | Holds::IntOrString, Value::Number(number))
            if number.as_f64().is_some_and(|it| it.fract() == 0.0) =>
        {
            return;
        }
        (Holds::Number, Value::Number(_)) | (Holds::Boolean, Value::Bool(_)) => return,
        (Holds::Quantity, _) if Quantity::of(at.value).is_some() => return,
        (Holds::Quantity, _) => ("a quantity", "Use a number with a unit such as `m`, `Mi` or `Gi`."),
        (Holds::String, Value::Bool(_) | Value::Number(_)) => ("a string", "Put the value in quotes."),
        (Holds::String, _) => ("a string", "Check the value's indentation, or put it in quotes."),
        (Holds::Integer | Holds::IntOrString | Holds::Number, _) => {
            ("a whole number", "Write a number, without quotes.")
        }
        (Holds::Boolean, _) => ("`true` or `false`", "Write `true` or `false`, without quotes."),
        (Holds::Object(_), _) => ("a map", "Check the value's indentation."),
    };
    check.malformed.push(at.path());
    check.refuse(at, format_args!("must be {wanted}"), fix);
}

fn is_base64(text: &str) -> bool {
    // Go's decoder passes over line breaks, and over stray bits in the last character.
    let bytes: Vec<u8> = text.bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
    matches!(BASE64_STANDARD.decode(bytes), Ok(_) | Err(base64::DecodeError::InvalidLastSymbol { .. }))
}
