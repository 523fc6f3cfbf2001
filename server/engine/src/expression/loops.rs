//! Runs CEL's macros, such as `all`, `filter` and `transformMap`.

use super::compile::{Loop, LoopSort};
use super::datum::{Datum, Entries, Items, NO_OVERLOAD, Outcome, Stop, error};
use super::evaluate::Evaluation;
use super::functions;
use super::reads::Sort;
use crate::value::Value;

/// One turn of a loop.
struct Turn<'a> {
    key: Datum<'a>,
    value: Datum<'a>,
    /// A macro with one name gets a map's keys, and a list's values.
    is_of_map: bool,
    stored: Option<&'a Value>,
}

impl<'a> Turn<'a> {
    fn single(&self) -> Datum<'a> {
        if self.is_of_map { self.key.clone() } else { self.value.clone() }
    }
}

impl<'a> Evaluation<'a> {
    pub(super) fn each(&mut self, each: &'a Loop) -> Outcome<'a> {
        let range = self.node(&each.range)?;
        self.meter.charge(range.weight())?;
        let turn = |key, value, is_of_map, stored| Turn { key, value, is_of_map, stored };
        let stored = match range {
            Datum::List(Items::Stored(value)) | Datum::Map(Entries::Stored(value)) => Some(value),
            _ => None,
        };
        let turns: Vec<Turn<'a>> =
            match (&range, matches!(each.sort, LoopSort::OptionalMap | LoopSort::OptionalFlatMap)) {
                (Datum::Optional(inner), true) => {
                    inner.iter().map(|it| turn(Datum::Null, (**it).clone(), false, None)).collect()
                }
                (Datum::List(items), false) => {
                    let of_item =
                        |(at, item)| turn(Datum::Int(at as i64), item, false, stored.map(|list| &list.items()[at]));
                    items.iter().enumerate().map(of_item).collect()
                }
                (Datum::Map(entries), false) => {
                    let mut members = stored.into_iter().flat_map(Value::entries).map(|(_, member)| member);
                    entries.pairs().into_iter().map(|(key, value)| turn(key, value, true, members.next())).collect()
                }
                _ => return Err(NO_OVERLOAD),
            };
        match each.sort {
            LoopSort::All | LoopSort::Exists => self.quantify(each, &turns, stored).map(Datum::Bool),
            _ => self.gather(each, &turns),
        }
    }

    fn with_turn<T>(&mut self, each: &Loop, turn: &Turn<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        match turn.stored {
            Some(member) if turn.is_of_map && !each.has_two_names => self.note(member, Sort::Presence),
            Some(value) => drop(self.stored(value)),
            None => {}
        }
        let outer = self.locals.len();
        match each.has_two_names {
            true => self.locals.extend([turn.key.clone(), turn.value.clone()]),
            false => self.locals.push(turn.single()),
        }
        let result = run(self);
        self.locals.truncate(outer);
        result
    }

    /// One item can decide, whatever is wrong with the others. The result rests on the items that do.
    fn quantify(&mut self, each: &'a Loop, turns: &[Turn<'a>], range: Option<&'a Value>) -> Result<bool, Stop> {
        let decisive = each.sort == LoopSort::Exists;
        let (mut result, mut compared) = (Ok(!decisive), Vec::new());
        for turn in turns {
            let start = self.read_count();
            match self.with_turn(each, turn, |own| own.condition(&each.body)) {
                Ok(answer) if answer != decisive => {
                    let reads = self.reads.iter_mut().flat_map(|reads| reads.drain(start..));
                    let is_plain = !matches!(turn.value, Datum::List(_) | Datum::Map(_));
                    let is_item = |value| turn.stored.is_some_and(|item| std::ptr::eq(item, value));
                    compared.extend(reads.filter(|read| is_plain && !is_item(read.value)));
                }
                decided @ (Ok(_) | Err(Stop::TooCostly)) if self.reads.is_none() => return decided,
                _ if result == Ok(decisive) => {}
                Err(Stop::Error(_)) if result.is_err() => {}
                answer => result = answer,
            }
        }
        if result == Ok(!decisive) {
            range.into_iter().for_each(|range| self.note(range, Sort::Presence));
            // As the image in `prefixes.exists(prefix, image.startsWith(prefix))`.
            compared.into_iter().for_each(|read| self.note(read.value, read.sort));
        }
        result
    }

    fn gather(&mut self, each: &'a Loop, turns: &[Turn<'a>]) -> Outcome<'a> {
        let is_test = matches!(each.sort, LoopSort::Filter | LoopSort::ExistsOne);
        let (mut kept, first_read) = (Vec::new(), self.read_count());
        for turn in turns {
            let start = self.read_count();
            let result =
                self.with_turn(each, turn, |own| match each.filter.as_ref().or(is_test.then_some(&each.body)) {
                    Some(test) if !own.condition(test)? => Ok(None),
                    _ if is_test => Ok(Some(turn.single())),
                    _ => own.element(&each.body).map(Some),
                });
            match result? {
                Some(result) => kept.push((turn, result)),
                None => self.forget_reads(start..self.read_count()),
            }
        }
        if !is_test && kept.len() > 1 {
            self.reads
                .iter_mut()
                .flat_map(|reads| &mut reads[first_read..])
                .for_each(|read| read.is_one_of_many = true);
        }
        let mut kept = kept.into_iter();
        Ok(match each.sort {
            LoopSort::ExistsOne => Datum::Bool(kept.len() == 1),
            LoopSort::ToMap => Datum::Map(Entries::Made(kept.map(|(turn, value)| (turn.key.clone(), value)).collect())),
            LoopSort::ToEntries => self.merged(kept.map(|(_, entries)| entries))?,
            LoopSort::SortBy => functions::sorted(kept.map(|(turn, key)| (key, turn.value.clone())).collect())?,
            LoopSort::OptionalMap => Datum::optional(kept.next().map(|(_, value)| value)),
            LoopSort::OptionalFlatMap => kept.next().map_or(Datum::Optional(None), |(_, value)| value).known()?,
            _ => Datum::list(kept.map(|(_, value)| value)),
        })
    }

    fn merged(&self, maps: impl Iterator<Item = Datum<'a>>) -> Outcome<'a> {
        let mut all: Vec<(Datum<'a>, Datum<'a>)> = Vec::new();
        for map in maps {
            let Datum::Map(entries) = map.known()? else { return Err(NO_OVERLOAD) };
            for (key, value) in entries.pairs() {
                if super::datum::any(all.iter().map(|(own, _)| own.equals(&key, self.meter)))? {
                    return Err(error("insert failed: the key already exists"));
                }
                all.push((key, value));
            }
        }
        Ok(Datum::Map(Entries::Made(all.into())))
    }
}
