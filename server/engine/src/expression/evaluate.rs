//! Runs compiled expressions over one set of inputs.

use super::compile::{Expression, Node};
use super::datum::{Datum, Entries, Items, NO_OVERLOAD, Outcome, Stop, error};
use super::functions::Function;
use super::meter::Meter;
use super::reads::{self, FieldRead, Read, Sort};
use crate::value::Value;

/// Variables can use each other, and each level takes stack.
const MAX_DEPTH: usize = 150;
const MAX_READS: usize = 1000;

pub struct Evaluation<'a> {
    inputs: &'a [&'a Value],
    variables: &'a [Expression],
    /// A variable is evaluated when it is first used.
    known_variables: Vec<Option<Outcome<'a>>>,
    pub(super) meter: &'a Meter,
    pub(super) locals: Vec<Datum<'a>>,
    /// Kept only by [`Evaluation::explain`].
    pub(super) reads: Option<Vec<Read<'a>>>,
    depth: usize,
}

impl<'a> Evaluation<'a> {
    /// `inputs` and `variables` are in the order of the names that the expressions were compiled with.
    pub fn new(inputs: &'a [&'a Value], variables: &'a [Expression], meter: &'a Meter) -> Self {
        Evaluation { inputs, variables, known_variables: Vec::new(), meter, locals: Vec::new(), reads: None, depth: 0 }
    }

    pub fn run(&mut self, expression: &'a Expression) -> Outcome<'a> {
        self.meter.start_expression();
        self.node(&expression.0)
    }

    /// Runs the expression again, to learn which of the object's fields decide it.
    pub fn explain(&mut self, expression: &'a Expression, object: &Value) -> Vec<FieldRead> {
        self.reads = Some(Vec::new());
        _ = self.run(expression);
        reads::in_object(&self.reads.take().unwrap_or_default(), object)
    }

    pub(super) fn note(&mut self, value: &'a Value, sort: Sort<'a>) {
        if let Some(reads) = self.reads.as_mut().filter(|reads| reads.len() < MAX_READS) {
            reads.push(Read { value, sort, is_one_of_many: false });
        }
    }

    pub(super) fn read_count(&self) -> usize {
        self.reads.as_ref().map_or(0, Vec::len)
    }

    pub(super) fn forget_reads(&mut self, range: std::ops::Range<usize>) {
        self.reads.iter_mut().for_each(|reads| drop(reads.drain(range.clone())));
    }

    /// A list or a map counts as read only once something takes it as a whole.
    pub(super) fn stored(&mut self, value: &'a Value) -> Datum<'a> {
        if !value.is_container() {
            self.note(value, Sort::Content);
        }
        Datum::of(value)
    }

    fn whole(&mut self, node: &'a Node) -> Outcome<'a> {
        let datum = self.node(node)?;
        if let Datum::List(Items::Stored(value)) | Datum::Map(Entries::Stored(value)) = datum {
            self.note(value, Sort::Content);
        }
        Ok(datum)
    }

    pub(super) fn node(&mut self, node: &'a Node) -> Outcome<'a> {
        self.meter.charge(if self.depth > MAX_DEPTH { usize::MAX } else { 1 })?;
        self.depth += 1;
        let outcome = match node {
            Node::Constant(value) => Ok(Datum::of(value)),
            Node::Double(number) => Ok(Datum::Double(*number)),
            Node::Uint(number) => Ok(Datum::Uint(*number)),
            Node::Bytes(bytes) => Ok(Datum::Bytes(bytes[..].into())),
            Node::Type(name) => Ok(Datum::Type(name)),
            Node::Input(position) => self.stored(self.inputs[*position]).known(),
            Node::Local(position) => self.locals[*position].clone().known(),
            Node::Variable(position) => self.variable(*position),
            Node::Member { of, key, is_optional } => self.member(of, key, *is_optional),
            Node::Has { of, key } => self.has(of, key),
            Node::In(sides) => self.is_in(sides),
            Node::Logic { decisive, sides } => self.logic(*decisive, sides),
            Node::Choice(parts) => self.choice(parts),
            Node::Otherwise { unwraps, sides } => self.otherwise(*unwraps, sides),
            Node::Call(functions, arguments) => self.call(functions, arguments),
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Loop(each) => self.each(each),
        };
        self.depth -= 1;
        outcome
    }

    pub(super) fn condition(&mut self, node: &'a Node) -> Result<bool, Stop> {
        self.node(node)?.as_bool()
    }

    /// A list or a map can hold an unknown value, and still has a size.
    pub(super) fn element(&mut self, node: &'a Node) -> Outcome<'a> {
        match self.node(node) {
            Err(Stop::Unknown) => Ok(Datum::Unknown),
            outcome => outcome,
        }
    }

    fn variable(&mut self, position: usize) -> Outcome<'a> {
        self.known_variables.resize(self.variables.len(), None);
        if let Some(known) = self.known_variables[position].as_ref().filter(|_| self.reads.is_none()) {
            return known.clone();
        }
        let outer_locals = std::mem::take(&mut self.locals);
        let outcome = self.node(&self.variables[position].0);
        self.locals = outer_locals;
        self.known_variables[position].insert(outcome).clone()
    }

    fn member(&mut self, of: &'a Node, key: &'a Node, is_optional: bool) -> Outcome<'a> {
        let (of, key) = (self.node(of)?, self.node(key)?);
        let (of, is_optional) = match of {
            Datum::Optional(None) => return Ok(of),
            Datum::Optional(Some(inner)) => ((*inner).clone().known()?, true),
            of => (of, is_optional),
        };
        match (self.look_up(&of, &key, true)?, key) {
            (found, _) if is_optional => Ok(Datum::optional(found)),
            (Some(found), _) => found.known(),
            (None, Datum::Text(key)) => Err(Stop::Error(format!("no such key: {}", &*key).into())),
            (None, _) => Err(error("no such key or index")),
        }
    }

    fn look_up(&mut self, of: &Datum<'a>, key: &Datum<'a>, needs_value: bool) -> Result<Option<Datum<'a>>, Stop> {
        Ok(match (of, key) {
            (Datum::Map(Entries::Stored(map)), Datum::Text(name)) => match map.as_map().and_then(|map| map.get(name)) {
                Some(member) if needs_value => Some(self.stored(member)),
                Some(member) => {
                    self.note(member, Sort::Presence);
                    Some(Datum::Unknown)
                }
                None => {
                    self.note(map, Sort::Absence(name.clone()));
                    None
                }
            },
            (Datum::Map(entries), _) => entries.get(key, self.meter)?,
            (Datum::List(items), Datum::Int(_) | Datum::Uint(_)) => {
                let position = match *key {
                    Datum::Int(position) => usize::try_from(position).unwrap_or(usize::MAX),
                    Datum::Uint(position) => usize::try_from(position).unwrap_or(usize::MAX),
                    _ => usize::MAX,
                };
                match items {
                    Items::Stored(list) => list.items().get(position).map(|item| self.stored(item)),
                    Items::Made(_) => items.get(position),
                }
            }
            (Datum::List(_), _) => return Err(NO_OVERLOAD),
            // The API server takes anything else for a value that has no members.
            _ => None,
        })
    }

    fn has(&mut self, of: &'a Node, key: &'a Node) -> Outcome<'a> {
        let of = match self.node(of)? {
            Datum::Optional(Some(inner)) => (*inner).clone().known()?,
            of => of,
        };
        let key = self.node(key)?;
        Ok(Datum::Bool(self.look_up(&of, &key, false)?.is_some()))
    }

    fn is_in(&mut self, [wanted, all]: &'a [Node; 2]) -> Outcome<'a> {
        let wanted = self.element(wanted)?;
        Ok(Datum::Bool(match self.node(all)? {
            Datum::List(items) => {
                if let Items::Stored(list) = items {
                    self.note(list, Sort::Content);
                }
                items.contains(&wanted, self.meter)?
            }
            map @ Datum::Map(_) => self.look_up(&map, &wanted.known()?, false)?.is_some(),
            _ => return Err(NO_OVERLOAD),
        }))
    }

    /// Either side can decide, whatever is wrong with the other.
    fn logic(&mut self, decisive: bool, [first, second]: &'a [Node; 2]) -> Outcome<'a> {
        let start = self.read_count();
        let first = self.condition(first);
        let is_decided = first == Ok(decisive);
        // An explanation also names the second of two faults.
        if is_decided && (decisive || self.reads.is_none()) || first == Err(Stop::TooCostly) {
            return first.map(Datum::Bool);
        }
        let middle = self.read_count();
        let second = self.condition(second);
        match (first, second) {
            (_, Err(Stop::TooCostly)) => Err(Stop::TooCostly),
            (_, second) if is_decided || second == Ok(decisive) => {
                self.forget_reads(middle..if second == Ok(decisive) { middle } else { self.read_count() });
                self.forget_reads(start..if is_decided { start } else { middle });
                Ok(Datum::Bool(decisive))
            }
            (Err(Stop::Unknown), _) | (_, Err(Stop::Unknown)) => Err(Stop::Unknown),
            (first, second) => first.and(second).map(Datum::Bool),
        }
    }

    fn choice(&mut self, [condition, if_so, if_not]: &'a [Node; 3]) -> Outcome<'a> {
        match self.condition(condition) {
            Ok(holds) => self.node(if holds { if_so } else { if_not }),
            Err(Stop::Unknown) => match (self.node(if_so), self.node(if_not)) {
                (Ok(Datum::Bool(one)), Ok(Datum::Bool(other))) if one == other => Ok(Datum::Bool(one)),
                _ => Err(Stop::Unknown),
            },
            Err(stop) => Err(stop),
        }
    }

    fn otherwise(&mut self, unwraps: bool, [optional, fallback]: &'a [Node; 2]) -> Outcome<'a> {
        match self.node(optional)? {
            Datum::Optional(Some(inner)) if unwraps => (*inner).clone().known(),
            present @ Datum::Optional(Some(_)) => Ok(present),
            Datum::Optional(None) => self.node(fallback),
            _ => Err(NO_OVERLOAD),
        }
    }

    fn call(&mut self, functions: &[&Function], nodes: &'a [Node]) -> Outcome<'a> {
        let mut arguments = [const { Datum::Null }; Function::MAX_ARGUMENTS];
        for (argument, node) in arguments.iter_mut().zip(nodes) {
            // Joining two lists of containers reads nothing of the containers.
            *argument = if functions[0].name == "_+_" { self.node(node)? } else { self.whole(node)? };
        }
        let mut outcome = Err(NO_OVERLOAD);
        for function in functions {
            outcome = function.call(&arguments[..nodes.len()], self.meter);
            if outcome.as_ref().err() != Some(&NO_OVERLOAD) {
                break;
            }
        }
        outcome
    }

    /// `None` for an optional one that has no value.
    fn item(&mut self, node: &'a Node, is_optional: bool) -> Result<Option<Datum<'a>>, Stop> {
        match (self.element(node)?, is_optional) {
            (item, false) => Ok(Some(item)),
            (Datum::Optional(item), true) => Ok(item.as_deref().cloned()),
            (other, true) => other.known().and(Err(NO_OVERLOAD)),
        }
    }

    fn list(&mut self, items: &'a [(Node, bool)]) -> Outcome<'a> {
        let items = items.iter().filter_map(|(node, is_optional)| self.item(node, *is_optional).transpose());
        Ok(Datum::List(Items::Made(items.collect::<Result<_, _>>()?)))
    }

    fn map(&mut self, entries: &'a [(Node, Node, bool)]) -> Outcome<'a> {
        let mut made = Vec::new();
        for (key, value, is_optional) in entries {
            let key = self.node(key)?;
            made.extend(self.item(value, *is_optional)?.map(|value| (key, value)));
        }
        Ok(Datum::Map(Entries::Made(made.into())))
    }
}
