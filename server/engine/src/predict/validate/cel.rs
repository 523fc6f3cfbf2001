//! The CEL expressions in webhooks, admission policies and device selectors, which the API server compiles when it
//! stores the object. This checks an expression's syntax and the names of its variables, but not its types.

use std::sync::LazyLock;

use cel::Env;
use cel::common::ast::{EntryExpr, Expr, IdedExpr};

use super::check::Check;
use super::cursor::Cursor;
use crate::objects::Doubt;
use crate::report::code;

pub const OF_DEVICE: &[&str] = &["device"];
pub const OF_WEBHOOK: &[&str] = &["object", "oldObject", "request", "authorizer"];
pub const OF_POLICY: &[&str] =
    &["object", "oldObject", "request", "authorizer", "params", "namespaceObject", "variables"];

/// Names that every expression may use: types, and the packages of types.
const TYPES: [&str; 16] = [
    "bool",
    "bytes",
    "double",
    "dyn",
    "google",
    "int",
    "kubernetes",
    "list",
    "map",
    "net",
    "null_type",
    "optional_type",
    "resource",
    "string",
    "type",
    "uint",
];

/// The plan is untrusted, so an expression is parsed only within these limits.
const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: u16 = 16;

static PARSER: LazyLock<Env> = LazyLock::new(Env::stdlib);

/// Checks the expression that `at` holds, which may use these variables.
pub fn expression(check: &mut Check, at: &Cursor, variables: &[&str]) {
    let Some(text) = at.text("").filter(|text| !text.is_empty() && text.len() <= MAX_LENGTH) else { return };
    let parser = PARSER.parser().enable_optional_syntax(true).enable_ident_escape_syntax(true);
    match parser.max_recursion_depth(MAX_DEPTH).parse(text) {
        Ok(parsed) => {
            let mut names = Names::default();
            names.collect(&parsed);
            let is_declared = |name: &&str| [variables, &TYPES, &names.bound].iter().any(|known| known.contains(name));
            // A name from a secret expression is not quoted.
            if let Some(name) = names.used.iter().copied().find(|name| !is_declared(name)) {
                let name = if at.value.is_sensitive() { "a name".into() } else { code(name) };
                let fix = format!("Use only {}.", super::check::listed(variables, "and"));
                let is_newer = check.is_newer();
                check.refuse(at, format_args!("uses {name}, which is not a CEL variable in this field"), fix).doubt =
                    is_newer.then_some(Doubt::Possible);
            }
        }
        Err(errors) if errors.errors.iter().any(|error| error.msg.to_lowercase().contains("recursion")) => {}
        // This parser is not the server's, so the two may disagree on rare syntax.
        Err(_) => {
            let fix = "Check the expression with `kubectl apply --dry-run=server`.";
            check.refuse(at, "does not parse as CEL", fix).doubt = Some(Doubt::Possible);
        }
    }
}

#[derive(Default)]
struct Names<'a> {
    used: Vec<&'a str>,
    /// The names that a macro declares, or may declare, anywhere in the expression.
    bound: Vec<&'a str>,
}

impl<'a> Names<'a> {
    fn collect(&mut self, node: &'a IdedExpr) {
        let name_of = |node: &'a IdedExpr| if let Expr::Ident(name) = &node.expr { Some(name.as_str()) } else { None };
        match &node.expr {
            Expr::Ident(name) if !name.starts_with('.') => self.used.push(name),
            Expr::Select(select) => self.collect(&select.operand),
            Expr::List(list) => list.elements.iter().for_each(|element| self.collect(element)),
            Expr::Call(call) => {
                // Kubernetes has macros that this parser takes for calls, such as `cel.bind(name, value, body)`.
                if call.target.is_some() {
                    self.bound.extend(call.args.iter().rev().skip(1).filter_map(name_of));
                }
                // In `sets.contains(a, b)`, the target is a library and not a variable.
                let target = call.target.as_deref().filter(|target| name_of(target).is_none());
                target.into_iter().chain(&call.args).for_each(|part| self.collect(part));
            }
            Expr::Comprehension(each) => {
                self.bound
                    .extend([&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).map(String::as_str));
                [&each.iter_range, &each.loop_step].into_iter().for_each(|part| self.collect(part));
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        [&entry.key, &entry.value].into_iter().for_each(|part| self.collect(part));
                    }
                }
            }
            _ => {}
        }
    }
}
