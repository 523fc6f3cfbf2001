//! Evaluates the CEL rules in a CRD's `x-kubernetes-validations`. A rule raises no problem unless it can be evaluated
//! exactly as the API server would.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use cel::extractors::This;
use cel::{Context, Env, ExecutionError, IdedExpr};
use foldhash::HashMap;

use super::schema::member_schema;
use crate::kube::go_regex::GoRegex;
use crate::objects::{Problem, ProblemKind};
use crate::predict::immutable::USE_NEW_NAME;
use crate::report::{Path, code};
use crate::value::Value;

/// The plan is untrusted, so a rule is evaluated only within these limits.
const MAX_RULE_LENGTH: usize = 1024;
const MAX_RULE_DEPTH: u16 = 16;
const MAX_STEPS: usize = 100_000;

const LOOPS: [&str; 6] = ["all", "exists", "exists_one", "existsOne", "filter", "map"];
/// String formats that the API server's CEL converts to other types.
const TYPED_FORMATS: [&str; 4] = ["byte", "date", "date-time", "duration"];

/// The order in which a rule sees the items of a set or a keyed list.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    NewValue,
    Sorted,
}

/// Parses each rule once.
#[derive(Default)]
pub struct Rules {
    env: OnceCell<Arc<Env>>,
    parsed: RefCell<HashMap<String, Option<IdedExpr>>>,
}

impl Rules {
    pub fn problem(&self, rule: &Value, path: &Path, value: &Value, old: &Value, schema: &Value) -> Option<Problem> {
        let text = rule.get("rule").as_str()?;
        let is_transition = text.contains("oldSelf");
        // Skip rules that need the status (the plan has none), an escaped field name (`__`), or an optional `oldSelf`.
        let is_unsupported =
            path.is_empty() && text.contains("status") || text.contains("__") || rule.get("optionalOldSelf").is_true();
        // A set is ordered when a rule indexes it, but not when a rule compares it, so try both orders.
        let holds = || {
            Some(
                self.evaluate(text, value, old, schema, Order::Sorted)?
                    || self.evaluate(text, value, old, schema, Order::NewValue)?,
            )
        };
        if is_unsupported || is_transition && old.is_null() || holds()? {
            return None;
        }
        let field = rule
            .get("fieldPath")
            .as_str()
            .filter(|field| !field.contains('[') && !rule.holds_sensitive())
            .unwrap_or_default();
        let path = Path([path.0.clone(), Path::dotted(field).0].concat());
        let rule_text = match rule.get("message") {
            Value::Null => format!("the CRD's validation rule {}", code(rule.get("rule"))),
            message => format!("a validation rule of the CRD: {}", code(message)),
        };
        Some(match is_transition {
            true => Problem::new(
                ProblemKind::Immutable,
                path,
                format_args!("cannot change in this way, because of {rule_text}"),
                USE_NEW_NAME,
            ),
            false => Problem::new(
                ProblemKind::Invalid,
                path,
                format_args!("breaks {rule_text}"),
                "Change the value so that it satisfies the rule.",
            ),
        })
    }

    fn evaluate(&self, text: &str, value: &Value, old: &Value, schema: &Value, order: Order) -> Option<bool> {
        let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let loops = u32::try_from(words.filter(|word| LOOPS.contains(word)).count()).ok()?;
        // The number of commas bounds the length of any list literal in the rule.
        let longest = longest_list(value).max(longest_list(old)).max(text.matches(',').count() + 1);
        let concatenations = text.matches('+').count() + text.matches("split").count() * MAX_RULE_LENGTH + 1;
        if text.len() > MAX_RULE_LENGTH || (longest * concatenations).saturating_pow(loops) > MAX_STEPS {
            return None;
        }
        let env = self.env.get_or_init(|| Arc::new(Env::stdlib()));
        let mut parsed = self.parsed.borrow_mut();
        let parse = || env.parser().enable_optional_syntax(true).max_recursion_depth(MAX_RULE_DEPTH).parse(text).ok();
        let expression = parsed.entry(text.to_owned()).or_insert_with(parse).as_ref()?;

        let mut context = Context::with_env(Arc::clone(env));
        let _ = context.add_function("matches", |This(text): This<Arc<String>>, pattern: Arc<String>| {
            matches(&text, &pattern).ok_or_else(|| ExecutionError::function_error("matches", "unsupported pattern"))
        });
        context.add_variable_from_value("self", converted(value, schema, text, "self", order)?);
        if text.contains("oldSelf") {
            context.add_variable_from_value("oldSelf", converted(old, schema, text, "oldSelf", order)?);
        }
        match context.resolve(expression) {
            Ok(cel::Value::Bool(holds)) => Some(holds),
            _ => None,
        }
    }
}

/// Whether Go's regular expressions match the text. `None` if Rust's might give a different answer.
pub fn matches(text: &str, pattern: &str) -> Option<bool> {
    GoRegex::new(pattern).map(|regex| regex.is_match(text))
}

fn longest_list(value: &Value) -> usize {
    let members = value.items().iter().chain(value.entries().map(|(_, member)| member));
    members.map(longest_list).max().unwrap_or(0).max(value.items().len() + value.entries().count())
}

/// Converts a value for CEL. `name` is the name by which the rule would refer to it.
fn converted(value: &Value, schema: &Value, rule: &str, name: &str, order: Order) -> Option<cel::Value> {
    Some(match value.plain() {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => match number.as_i64().filter(|_| schema.get("type").as_str() != Some("number")) {
            Some(whole) => cel::Value::Int(whole),
            None => cel::Value::Float(number.as_f64()?),
        },
        Value::String(_)
            if schema.get("format").as_str().is_some_and(|it| TYPED_FORMATS.contains(&it)) && rule.contains(name) =>
        {
            return None;
        }
        Value::String(_) if crate::predict::validate::is_redacted(value) => return None,
        // The server counts characters where this library counts bytes.
        Value::String(text) if !text.is_ascii() && rule.contains("size") && rule.contains(name) => return None,
        Value::String(text) => text.as_str().into(),
        Value::List(items) => {
            let mut items: Vec<&Value> = items.iter().collect();
            if order == Order::Sorted && matches!(schema.get("x-kubernetes-list-type").as_str(), Some("set" | "map")) {
                items.sort_by_cached_key(|item| leaves(item));
            }
            items
                .into_iter()
                .map(|item| converted(item, schema.get("items"), rule, name, order))
                .collect::<Option<Vec<_>>>()?
                .into()
        }
        Value::Map(map) => {
            let is_pruned = |key: &str| {
                member_schema(schema, key).is_null()
                    && !schema.get("properties").is_null()
                    && !["apiVersion", "kind", "metadata"].contains(&key)
            };
            let members = map.iter().filter(|(key, _)| !is_pruned(key));
            let members = members.map(|(key, member)| {
                Some((key.to_owned(), converted(member, member_schema(schema, key), rule, key, order)?))
            });
            members.collect::<Option<std::collections::HashMap<_, _>>>()?.into()
        }
        _ => return None,
    })
}

fn leaves(value: &Value) -> Vec<Option<crate::value::Text>> {
    let mut leaves = Vec::new();
    value.each_leaf(&mut |leaf| leaves.push(leaf.scalar_text()));
    leaves
}
