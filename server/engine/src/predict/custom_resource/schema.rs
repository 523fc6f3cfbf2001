//! Validates a custom resource against its CRD's OpenAPI schema. Like the API server, it accepts any value that an
//! update leaves unchanged.

use std::fmt::Display;

use super::cel::{self, Rules};
use crate::kube::syntax::Syntax;
use crate::kube::workload::named;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::{Path, Step, code};
use crate::value::Value;

const OWN_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

pub fn member_schema<'a>(schema: &'a Value, key: &str) -> &'a Value {
    match schema.get("properties").get(key) {
        Value::Null => schema.get("additionalProperties"),
        property => property,
    }
}

pub fn fill_defaults(value: &mut Value, schema: &Value) {
    value.items_mut().iter_mut().for_each(|item| fill_defaults(item, schema.get("items")));
    let Some(map) = value.as_map_mut() else { return };
    for (name, property) in schema.get("properties").entries().filter(|(name, _)| *name != "status") {
        if map.get(name).is_none() && !property.get("default").is_null() {
            map.insert(name, property.get("default").clone());
        }
    }
    map.iter_mut().for_each(|(key, member)| fill_defaults(member, member_schema(schema, key)));
}

pub fn problems(
    object: &Value,
    live: Option<&Value>,
    schema: &Value,
    rules: &Rules,
    refuses_unknown: bool,
) -> Vec<Problem> {
    let mut walk = Walk { rules, refuses_unknown, path: Path::default(), found: Vec::new() };
    walk.value(object, live.unwrap_or(&Value::Null), schema);
    walk.found
}

struct Walk<'a> {
    rules: &'a Rules,
    refuses_unknown: bool,
    path: Path,
    found: Vec<Problem>,
}

impl Walk<'_> {
    fn below(&mut self, step: Step, check: impl FnOnce(&mut Self)) {
        self.path.0.push(step);
        check(self);
        self.path.0.pop();
    }

    fn refuse(&mut self, description: impl Display, fix: impl Display) {
        self.found.push(Problem::new(ProblemKind::Invalid, self.path.clone(), description, fix));
    }

    fn value(&mut self, value: &Value, old: &Value, schema: &Value) {
        if value == old
            || value.is_unknown()
            || value.is_null()
            || schema.as_map().is_none()
            || crate::predict::validate::is_redacted(value)
        {
            return;
        }
        if !has_type(value, schema) {
            return self.refuse(
                format_args!(
                    "must be of type {}",
                    if schema.get("type").is_null() {
                        "`integer` or `string`".into()
                    } else {
                        code(schema.get("type"))
                    }
                ),
                "Check the value's quotes and indentation.",
            );
        }
        match value {
            Value::Map(_) => self.members(value, old, schema),
            Value::List(items) => self.items(items, old, schema),
            _ => self.scalar(value, schema),
        }
        self.size(value, schema);
        for rule in schema.get("x-kubernetes-validations").items() {
            self.found.extend(self.rules.problem(rule, &self.path, value, old, schema));
        }
    }

    fn members(&mut self, value: &Value, old: &Value, schema: &Value) {
        let is_whole_object = self.path.is_empty() || schema.get("x-kubernetes-embedded-resource").is_true();
        let keeps_all = schema.get("x-kubernetes-preserve-unknown-fields").is_true();
        for (key, member) in value.entries().filter(|(key, _)| !(is_whole_object && OWN_FIELDS.contains(key))) {
            self.below(key.into(), |walk| match member_schema(schema, key) {
                Value::Null if !keeps_all && member != old.get(key) => walk.unknown_field(key, schema),
                inner => walk.value(member, old.get(key), inner),
            });
        }
        self.alternatives(value, schema);
        for required in schema.get("required").items() {
            let Some(name) = required.as_str().filter(|name| !(is_whole_object && OWN_FIELDS.contains(name))) else {
                continue;
            };
            // A nullable field accepts `null`, and the plan does not tell `null` from a missing field.
            let is_nullable = member_schema(schema, name).get("nullable").is_true();
            if value.get(name).is_null() && !is_nullable && (old.is_null() || !old.get(name).is_null()) {
                let description = "is required by the CRD";
                self.found.push(Problem::new(ProblemKind::Missing, self.path.with(name), description, "Set it."));
            }
        }
    }

    /// Checks `oneOf` and `anyOf`, but only if each alternative is just a list of required fields.
    fn alternatives(&mut self, value: &Value, schema: &Value) {
        for (keyword, most, how_many) in [("oneOf", 1, "exactly"), ("anyOf", usize::MAX, "at least")] {
            let choices = schema.get(keyword).items();
            let is_plain = |choice: &Value| choice.entries().map(|(key, _)| key).eq(["required"]);
            let is_met = |choice: &&Value| {
                choice.get("required").items().iter().filter_map(Value::as_str).all(|name| !value.get(name).is_null())
            };
            let is_decidable = !choices.is_empty() && choices.iter().all(is_plain) && !value.holds_unknown();
            if is_decidable && !(1..=most).contains(&choices.iter().filter(is_met).count()) {
                let names = Value::List(choices.iter().map(|choice| choice.get("required").clone()).collect());
                self.refuse(format_args!("must have {how_many} one of {}", code(names)), "Add or remove a field.");
            }
        }
    }

    fn unknown_field(&mut self, key: &str, schema: &Value) {
        let mut properties = schema.get("properties").entries();
        let suggestion = properties.find_map(|(name, property)| match property.get("properties").get(key) {
            _ if name.eq_ignore_ascii_case(key) => Some(name.to_owned()),
            Value::Null => None,
            _ => Some(format!("{name}.{key}")),
        });
        let fix = suggestion.map_or("Check the field's spelling and indentation.".into(), |suggestion| {
            format!("The field is probably meant to be {}.", code(suggestion))
        });
        let kind = ProblemKind::UnknownField { is_refused: self.refuses_unknown };
        self.found.push(Problem::new(kind, self.path.clone(), "is not a field in the CRD's schema", fix));
    }

    fn items(&mut self, items: &[Value], old: &Value, schema: &Value) {
        let keys: Vec<&str> =
            schema.get("x-kubernetes-list-map-keys").items().iter().filter_map(Value::as_str).collect();
        let key_of = |item: &Value| {
            keys.iter().map(|key| item.get(key).scalar_text()).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
        };
        // Only the items of a keyed list can be matched with their old values.
        let old_items: foldhash::HashMap<_, _> =
            old.items().iter().filter_map(|item| Some((key_of(item)?, item))).collect();
        let mut seen = foldhash::HashSet::default();
        for (index, item) in items.iter().enumerate() {
            let is_set = schema.get("x-kubernetes-list-type").as_str() == Some("set");
            let key = if is_set { item.scalar_text().map(|text| vec![text]) } else { key_of(item) };
            let step = if item.get("name").as_str().is_some() { named(item) } else { Step::Index(index) };
            self.below(step, |walk| {
                walk.value(
                    item,
                    key.as_ref().and_then(|key| old_items.get(key)).unwrap_or(&&Value::Null),
                    schema.get("items"),
                );
                if key.is_some_and(|key| !seen.insert(key)) {
                    walk.refuse(
                        if is_set { "is in the list twice" } else { "has the same key as an earlier item" },
                        "Change or remove one of the duplicates.",
                    );
                }
            });
        }
    }

    fn scalar(&mut self, value: &Value, schema: &Value) {
        let cannot_be = || format!("cannot be {}", code(value));
        let choices = schema.get("enum");
        if choices.items().iter().all(|it| it.scalar_text() != value.scalar_text())
            && !choices.items().is_empty()
            && !choices.holds_unknown()
        {
            self.refuse(cannot_be(), format_args!("Use one of {}.", code(choices)));
        }
        if let Some((pattern, text)) = schema.get("pattern").as_str().zip(value.as_str())
            && cel::matches(text, pattern) == Some(false)
        {
            self.refuse(cannot_be(), format_args!("Use a value that matches {}.", code(schema.get("pattern"))));
        }
        if schema
            .get("format")
            .as_str()
            .zip(value.as_str())
            .is_some_and(|(format, text)| !may_have_format(text, format))
        {
            self.refuse(cannot_be(), format_args!("Use the format {}.", code(schema.get("format"))));
        }
        let factor = schema.get("multipleOf");
        if value.as_i64().zip(factor.as_i64()).is_some_and(|(value, factor)| factor > 0 && value % factor != 0) {
            self.refuse(cannot_be(), format_args!("Use a multiple of {}.", code(factor)));
        }
        for (bound, exclusive, sign) in [("minimum", "exclusiveMinimum", 1.0), ("maximum", "exclusiveMaximum", -1.0)] {
            let margin = number(value).zip(number(schema.get(bound))).map(|(value, bound)| (value - bound) * sign);
            if margin.is_some_and(|margin| margin < 0.0 || margin == 0.0 && schema.get(exclusive).is_true()) {
                let which = if schema.get(exclusive).is_true() { "exclusive " } else { "" };
                self.refuse(cannot_be(), format_args!("The CRD's {which}{bound} is {}.", code(schema.get(bound))));
            }
        }
    }

    fn size(&mut self, value: &Value, schema: &Value) {
        let (size, [least, most], unit) = match value.plain() {
            Value::String(text) => (text.chars().count(), ["minLength", "maxLength"], "characters"),
            Value::List(items) => (items.len(), ["minItems", "maxItems"], "items"),
            Value::Map(map) => (map.len(), ["minProperties", "maxProperties"], "fields"),
            _ => return,
        };
        let bound = |name| schema.get(name).as_i64().and_then(|bound| usize::try_from(bound).ok());
        if bound(most).is_some_and(|most| size > most) {
            self.refuse(format_args!("has too many {unit}"), format_args!("Use at most {}.", code(schema.get(most))));
        } else if bound(least).is_some_and(|least| size < least) {
            let problem = Problem::new(
                ProblemKind::Invalid,
                self.path.clone(),
                format_args!("has too few {unit}"),
                format_args!("Use at least {}.", code(schema.get(least))),
            );
            // A controller may have added to the live object.
            self.found.push(problem.doubted(value.as_map().map(|_| Doubt::Possible)));
        }
    }
}

fn may_have_format(text: &str, format: &str) -> bool {
    let is_date =
        || text.bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00");
    match format {
        "ipv4" => Syntax::Ip.accepts(text) && text.contains('.'),
        "ipv6" => Syntax::Ip.accepts(text) && text.contains(':'),
        "cidr" => Syntax::Cidr.accepts(text),
        "date" => is_date() && text.len() == 10,
        "date-time" => is_date() && text.len() >= 20,
        _ => true,
    }
}

fn number(value: &Value) -> Option<f64> {
    match value.plain() {
        Value::Number(number) => number.as_f64(),
        _ => None,
    }
}

fn has_type(value: &Value, schema: &Value) -> bool {
    match schema.get("type").as_str() {
        None if schema.get("x-kubernetes-int-or-string").is_true() => {
            value.as_str().is_some() || number(value).is_some_and(|it| it.fract() == 0.0)
        }
        Some("object") => value.as_map().is_some(),
        Some("array") => matches!(value, Value::List(_)),
        Some("string") => value.as_str().is_some(),
        Some("boolean") => value.as_bool().is_some(),
        Some("integer") => number(value).is_some_and(|number| number.fract() == 0.0),
        Some("number") => number(value).is_some(),
        _ => true,
    }
}
