//! Parses an expression, and resolves its names, macros and functions. Types are checked only at run time.

use cel::Env;
use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};

use super::functions::{self, Function, Style};
use crate::report::code;
use crate::value::Value;

/// A policy can come from an untrusted plan.
const MAX_BYTES: usize = 20_000;
const MAX_DEPTH: u16 = 48;
/// The parser takes more stack for that depth than a thread has by default.
const PARSER_STACK_BYTES: usize = 64 << 20;

const TYPES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];

pub struct Expression(pub(super) Node);

/// What an expression may refer to.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// Such as `object`.
    pub inputs: &'a [&'a str],
    /// The members of `variables`.
    pub variables: &'a [String],
}

pub(super) enum Node {
    Constant(Value),
    Double(f64),
    Uint(u64),
    Bytes(Vec<u8>),
    Type(&'static str),
    Input(usize),
    Variable(usize),
    /// A name that a macro declares, counted from the outermost.
    Local(usize),
    /// `a.b` and `a[b]`, or with `is_optional`, `a.?b` and `a[?b]`.
    Member {
        of: Box<Node>,
        key: Box<Node>,
        is_optional: bool,
    },
    Has {
        of: Box<Node>,
        key: Box<Node>,
    },
    In(Box<[Node; 2]>),
    /// `||` if one true side decides, and `&&` if one false side does.
    Logic {
        decisive: bool,
        sides: Box<[Node; 2]>,
    },
    Choice(Box<[Node; 3]>),
    /// `a.orValue(b)`, or `a.or(b)`.
    Otherwise {
        unwraps: bool,
        sides: Box<[Node; 2]>,
    },
    Call(Vec<&'static Function>, Vec<Node>),
    /// An item is optional if it is written `?item`.
    List(Vec<(Node, bool)>),
    Map(Vec<(Node, Node, bool)>),
    Loop(Box<Loop>),
}

pub(super) struct Loop {
    pub sort: LoopSort,
    pub range: Node,
    /// It declares the index or the key, and the value.
    pub has_two_names: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoopSort {
    All,
    Exists,
    ExistsOne,
    Filter,
    ToList,
    ToMap,
    ToEntries,
    SortBy,
    OptionalMap,
    OptionalFlatMap,
}

impl Expression {
    /// The error completes a sentence that begins "The expression".
    pub fn compile(text: &str, names: Names<'_>) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("is longer than kubeplan's limit of {MAX_BYTES} bytes"));
        }
        // This environment has no macros, so they stay calls.
        let parse =
            || Env::default().parser().enable_ident_escape_syntax(true).max_recursion_depth(MAX_DEPTH).parse(text);
        let parsed = std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse).ok()?.join().ok()
        });
        let parsed = parsed.ok_or("could not be parsed")?.map_err(|errors| {
            let describe =
                |it: &cel::ParseError| format!(" at line {}, column {}: {}", it.pos.0, it.pos.1, code(&it.msg));
            format!("does not parse{}", errors.errors.first().map(describe).unwrap_or_default())
        })?;
        Compiler { names, locals: Vec::new() }.node(&parsed).map(Expression)
    }
}

struct Compiler<'a> {
    names: Names<'a>,
    locals: Vec<&'a str>,
}

type Compiled<T = Node> = Result<T, String>;

fn name_of(parsed: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &parsed.expr { Some(name) } else { None }
}

impl<'a> Compiler<'a> {
    fn node(&mut self, parsed: &'a IdedExpr) -> Compiled {
        match &parsed.expr {
            Expr::Literal(literal) => Ok(literal_node(literal)),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select)
                if name_of(&select.operand) == Some("variables") && !self.locals.contains(&"variables") =>
            {
                let position = self.names.variables.iter().position(|name| *name == select.field);
                position.map(Node::Variable).ok_or_else(|| {
                    format!("uses the variable {}, which no earlier entry declares", code(&select.field))
                })
            }
            Expr::Select(select) => {
                let (of, key) =
                    (self.node(&select.operand)?.into(), Node::Constant(select.field.as_str().into()).into());
                Ok(Node::Member { of, key, is_optional: false })
            }
            Expr::List(list) => {
                let item = |(at, item)| Ok((self.node(item)?, list.optional_indices.contains(&at)));
                Ok(constant_if_possible(list.elements.iter().enumerate().map(item).collect::<Compiled<_>>()?))
            }
            Expr::Map(map) => {
                let entries = map
                    .entries
                    .iter()
                    .filter_map(|it| if let EntryExpr::MapEntry(it) = &it.expr { Some(it) } else { None });
                entries
                    .map(|it| Ok((self.node(&it.key)?, self.node(&it.value)?, it.optional)))
                    .collect::<Compiled<_>>()
                    .map(Node::Map)
            }
            Expr::Call(call) => self.call(call),
            _ => Err("builds a typed object, which a policy cannot do".into()),
        }
    }

    fn name(&self, name: &str) -> Compiled {
        let local = self.locals.iter().rposition(|own| *own == name).map(Node::Local);
        (local.or_else(|| self.names.inputs.iter().position(|own| *own == name).map(Node::Input)))
            .or_else(|| TYPES.into_iter().find(|own| *own == name).map(Node::Type))
            .ok_or_else(|| format!("uses {}, which is not declared", code(name)))
    }

    fn boxed<const COUNT: usize>(&mut self, parsed: [&'a IdedExpr; COUNT]) -> Compiled<Box<[Node; COUNT]>> {
        let nodes: Box<[Node]> = parsed.into_iter().map(|it| self.node(it)).collect::<Compiled<_>>()?;
        Ok(nodes.try_into().unwrap_or_else(|_| unreachable!("each part gives one node")))
    }

    fn call(&mut self, call: &'a CallExpr) -> Compiled {
        let name = call.func_name.as_str();
        Ok(match (name, call.target.as_deref(), &call.args[..]) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, None, [a, b]) => {
                Node::Logic { decisive: name == operators::LOGICAL_OR, sides: self.boxed([a, b])? }
            }
            (operators::CONDITIONAL, None, [a, b, c]) => Node::Choice(self.boxed([a, b, c])?),
            (operators::IN, None, [a, b]) => Node::In(self.boxed([a, b])?),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, None, [of, key]) => Node::Member {
                of: self.node(of)?.into(),
                key: self.node(key)?.into(),
                is_optional: name != operators::INDEX,
            },
            ("has", None, [field @ IdedExpr { expr: Expr::Select(_), .. }]) => match self.node(field)? {
                Node::Member { of, key, .. } => Node::Has { of, key },
                _ => Node::Constant(true.into()),
            },
            ("or" | "orValue", Some(a), [b]) => {
                Node::Otherwise { unwraps: name == "orValue", sides: self.boxed([a, b])? }
            }
            (_, Some(range), arguments) if let Some((sort, names)) = loop_sort(name, arguments.len()) => {
                self.each(sort, range, arguments.split_at(names))?
            }
            _ => self.function(call)?,
        })
    }

    fn each(
        &mut self,
        sort: LoopSort,
        range: &'a IdedExpr,
        (names, rest): (&'a [IdedExpr], &'a [IdedExpr]),
    ) -> Compiled {
        let (range, outer) = (self.node(range)?, self.locals.len());
        for name in names {
            self.locals.push(name_of(name).ok_or("gives a macro something other than a simple name")?);
        }
        let filter = rest.first().filter(|_| rest.len() == 2).map(|filter| self.node(filter)).transpose()?;
        let body = self.node(&rest[rest.len() - 1])?;
        self.locals.truncate(outer);
        Ok(Node::Loop(Box::new(Loop { sort, range, has_two_names: names.len() == 2, filter, body })))
    }

    fn function(&mut self, call: &'a CallExpr) -> Compiled {
        // In `sets.contains(a, b)`, the target is a library and not a value.
        let library = call
            .target
            .as_deref()
            .and_then(name_of)
            .filter(|name| !self.locals.contains(name) && self.name(name).is_err());
        let target = call.target.as_deref().filter(|_| library.is_none());
        let name = library.map_or_else(|| call.func_name.clone(), |library| format!("{library}.{}", call.func_name));
        let style = if target.is_some() { Style::Method } else { Style::Global };
        let mut arguments: Vec<Node> =
            target.into_iter().chain(&call.args).map(|it| self.node(it)).collect::<Compiled<_>>()?;
        // `format.uuid()` is short for `format.named("uuid").value()`.
        if library == Some("format") && functions::is_format(&call.func_name) && arguments.is_empty() {
            arguments.push(Node::Constant(call.func_name.as_str().into()));
            return Ok(Node::Call(vec![&functions::FORMAT], arguments));
        }
        match functions::find(&name, style, arguments.len()) {
            found if found.is_empty() => {
                Err(format!("calls {}, and no function of that name takes these arguments", code(name)))
            }
            found => Ok(Node::Call(found, arguments)),
        }
    }
}

/// The macro, and how many names it declares.
fn loop_sort(name: &str, arguments: usize) -> Option<(LoopSort, usize)> {
    Some(match (name, arguments) {
        ("all", 2 | 3) => (LoopSort::All, arguments - 1),
        ("exists", 2 | 3) => (LoopSort::Exists, arguments - 1),
        ("exists_one", 2 | 3) | ("existsOne", 3) => (LoopSort::ExistsOne, arguments - 1),
        ("filter", 2) => (LoopSort::Filter, 1),
        ("map", 2 | 3) => (LoopSort::ToList, 1),
        ("transformList", 3 | 4) => (LoopSort::ToList, 2),
        ("transformMap", 3 | 4) => (LoopSort::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (LoopSort::ToEntries, 2),
        ("sortBy", 2) => (LoopSort::SortBy, 1),
        ("optMap", 2) => (LoopSort::OptionalMap, 1),
        ("optFlatMap", 2) => (LoopSort::OptionalFlatMap, 1),
        _ => return None,
    })
}

fn literal_node(literal: &LiteralValue) -> Node {
    match literal {
        LiteralValue::Null => Node::Constant(Value::Null),
        LiteralValue::Boolean(flag) => Node::Constant((*flag.inner()).into()),
        LiteralValue::Int(number) => Node::Constant((*number.inner()).into()),
        LiteralValue::String(text) => Node::Constant(text.inner().into()),
        LiteralValue::Double(number) => Node::Double(*number.inner()),
        LiteralValue::UInt(number) => Node::Uint(*number.inner()),
        LiteralValue::Bytes(bytes) => Node::Bytes(bytes.inner().to_vec()),
    }
}

/// So that `kind in ['Job', 'Pod']` builds no list for each object.
fn constant_if_possible(items: Vec<(Node, bool)>) -> Node {
    let constant =
        |item: &(Node, bool)| if let (Node::Constant(value), false) = item { Some(value.clone()) } else { None };
    items
        .iter()
        .map(constant)
        .collect::<Option<_>>()
        .map_or(Node::List(items), |values| Node::Constant(Value::List(values)))
}
