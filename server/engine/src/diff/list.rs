//! Pairs the old items of a list with the new ones, so that one inserted item is one edit. It tries the schema's keys
//! first, then a unique `name`, `key` or `id`, and last aligns the items by their content.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use similar::DiffTag;

use super::SchemaCursor;
use super::compare::Differ;
use crate::report::{Shown, Step, Variation};
use crate::value::{Text, Value, sequence};

/// The fields that usually identify an item, for lists whose schema names no key.
const USUAL_KEYS: [&str; 3] = ["name", "key", "id"];
/// How far ahead alignment looks for the item that a changed one has become.
const LOOKAHEAD: usize = 32;

/// Positions in the old and the new list.
type Pair = (Option<usize>, Option<usize>);

impl Differ<'_> {
    pub(super) fn lists(&mut self, old: &[Value], new: &[Value], cursor: SchemaCursor<'_>) {
        let declared = cursor.keys();
        let candidates = (!declared.is_empty()).then_some(declared).into_iter().chain(USUAL_KEYS.map(|key| vec![key]));
        for fields in candidates {
            let keys = Keys { fields, item: cursor.item() };
            if let Some((old_keys, new_keys)) = keys.of_all(old).zip(keys.of_all(new)) {
                return self.by_key(
                    KeyedList { items: old, keys: old_keys },
                    KeyedList { items: new, keys: new_keys },
                    &keys,
                    cursor,
                );
            }
        }
        self.by_alignment(old, new, cursor);
    }

    fn by_key(&mut self, old: KeyedList<'_>, new: KeyedList<'_>, keys: &Keys<'_>, cursor: SchemaCursor<'_>) {
        let old_places: HashMap<&Text, usize> = old.keys.iter().zip(0..).collect();
        let mut sources: Vec<Option<usize>> = new.keys.iter().map(|key| old_places.get(key).copied()).collect();
        let kept: Vec<usize> = sources.iter().flatten().copied().collect();
        let mut is_removed = vec![true; old.items.len()];
        kept.iter().for_each(|at| is_removed[*at] = false);

        // An item whose key is edited is still that item.
        for (at, source) in sources.iter_mut().enumerate().filter(|(_, source)| source.is_none()) {
            let nearby = at.saturating_sub(LOOKAHEAD)..old.items.len().min(at + LOOKAHEAD);
            let is_origin =
                |from: &usize| is_removed[*from] && keys.is_rekeyed(&old.items[*from], &new.items[at], *from == at);
            *source = nearby.into_iter().find(is_origin);
            source.iter().for_each(|from| is_removed[*from] = false);
        }
        for item in old.items.iter().zip(is_removed).filter_map(|(item, is_removed)| is_removed.then_some(item)) {
            self.below(keys.step(item), |differ| differ.record(Some(item), None, keys.item));
        }
        for (item, source) in new.items.iter().zip(sources) {
            match source.map(|from| &old.items[from]) {
                Some(was) if was == item && !item.holds_unknown() => {}
                Some(was) => self.below(keys.step(item), |differ| differ.values(was, item, keys.item)),
                None => self.below(keys.step(item), |differ| differ.record(None, Some(item), keys.item)),
            }
        }
        if !kept.is_sorted() && !cursor.is_set() {
            let listed =
                |order: &[usize]| Value::List(order.iter().map(|at| Value::String(old.keys[*at].clone())).collect());
            let mut old_order = kept.clone();
            old_order.sort_unstable();
            self.push(Some(listed(&old_order)), Some(listed(&kept)), Some(Variation::Reordered));
        }
    }

    fn by_alignment(&mut self, old: &[Value], new: &[Value], cursor: SchemaCursor<'_>) {
        let item = cursor.item();
        let fingerprints = |items: &[Value]| items.iter().map(|value| item.fingerprint(value)).collect::<Vec<_>>();
        let (old_hashes, new_hashes) = (fingerprints(old), fingerprints(new));
        let sorted = |fingerprints: &[u64]| {
            let mut sorted = fingerprints.to_vec();
            sorted.sort_unstable();
            sorted
        };
        if old_hashes != new_hashes
            && sorted(&old_hashes) == sorted(&new_hashes)
            && !new.iter().any(Value::holds_unknown)
        {
            if !cursor.is_set() {
                self.record(Some(&Value::List(old.to_vec())), Some(&Value::List(new.to_vec())), cursor);
                self.diff.edits.last_mut().into_iter().for_each(|edit| edit.variation = Some(Variation::Reordered));
            }
            return;
        }
        let pairs = if cursor.is_set() {
            unordered(old, new, &old_hashes, &new_hashes)
        } else {
            aligned(old, new, &old_hashes, &new_hashes)
        };
        for (from, to) in pairs {
            self.below(Step::Index(to.or(from).unwrap_or_default()), |differ| match (from, to) {
                (Some(from), Some(to)) => differ.values(&old[from], &new[to], item),
                _ => differ.record(from.map(|at| &old[at]), to.map(|at| &new[at]), item),
            });
        }
    }
}

struct KeyedList<'a> {
    items: &'a [Value],
    keys: Vec<Text>,
}

/// The fields that identify the items of one list.
struct Keys<'a> {
    fields: Vec<&'a str>,
    item: SchemaCursor<'a>,
}

impl<'a> Keys<'a> {
    fn parts<'v>(&'v self, item: &'v Value) -> impl Iterator<Item = (&'a str, &'v Value)> {
        self.fields.iter().map(move |field| match item.get(field) {
            Value::Null | Value::ServerSet => (*field, self.item.member(field).default().unwrap_or(&Value::Null)),
            value => (*field, value),
        })
    }

    /// Each item's key, if all keys are known, distinct and not secret. A secret key would be shown in the path.
    fn of_all(&self, items: &[Value]) -> Option<Vec<Text>> {
        let key = |item: &Value| {
            let parts = self.parts(item).map(|(_, part)| part.scalar_text().filter(|_| !part.is_sensitive()));
            Some(Text::from(parts.collect::<Option<Vec<_>>>()?.join("/")))
        };
        let keys: Vec<Text> = items.iter().map(key).collect::<Option<_>>()?;
        (keys.len() < 2 || keys.iter().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
    }

    fn step(&self, item: &Value) -> Step {
        let shown = |part: &Value| match part {
            Value::Number(number) => Shown::Number(number.clone()),
            Value::Bool(flag) => Shown::Bool(*flag),
            other => Shown::String(other.to_string().into()),
        };
        Step::Item(self.parts(item).map(|(field, part)| (field.into(), shown(part))).collect())
    }

    /// Whether `new` is probably `old` with its key edited.
    fn is_rekeyed(&self, old: &Value, new: &Value, same_position: bool) -> bool {
        if self.fields != ["name"] {
            let is_unnamed = old.get("name").is_null() && new.get("name").is_null();
            return old.get("name") == new.get("name") && (same_position || !is_unnamed);
        }
        let unnamed = |item: &Value| {
            let mut rest = item.clone();
            rest.take("name");
            self.item.fingerprint(&rest)
        };
        same_position && unnamed(old) == unnamed(new)
    }
}

/// Pairs the items of a list whose order means nothing. Unchanged items are left out.
fn unordered(old: &[Value], new: &[Value], old_hashes: &[u64], new_hashes: &[u64]) -> Vec<Pair> {
    let only_in = |own: &[u64], other: &[u64]| {
        let other: HashSet<&u64> = other.iter().collect();
        (0..own.len()).filter(|at| !other.contains(&own[*at])).collect::<Vec<_>>()
    };
    let (old_only, new_only) = (only_in(old_hashes, new_hashes), only_in(new_hashes, old_hashes));
    if let ([from], [to]) = (&old_only[..], &new_only[..]) {
        return vec![(Some(*from), Some(*to))];
    }
    let mut candidates = Vec::new();
    for (&from, position) in old_only.iter().zip(0usize..) {
        let nearby = new_only.iter().skip(position.saturating_sub(LOOKAHEAD)).take(2 * LOOKAHEAD);
        candidates.extend(nearby.filter_map(|&to| Some((Reverse(overlap(&old[from], &new[to])?), from, to))));
    }
    candidates.sort_unstable();
    let (mut edited, mut sources) = (HashSet::default(), HashMap::default());
    for (_, from, to) in candidates {
        if !sources.contains_key(&to) && edited.insert(from) {
            sources.insert(to, from);
        }
    }
    let removed = old_only.iter().filter(|from| !edited.contains(from)).map(|from| (Some(*from), None));
    removed.chain(new_only.iter().map(|to| (sources.get(to).copied(), Some(*to)))).collect()
}

/// How many entries two maps of lists, such as RBAC rules, share. Two rules that share nothing in one of their
/// lists are about different things, however many verbs they have in common.
fn overlap(old: &Value, new: &Value) -> Option<usize> {
    let shared = |(key, list): (&str, &Value)| {
        let others = new.get(key).items();
        Some(list.items().iter().take(LOOKAHEAD).filter(|entry| others.contains(entry)).count()).filter(|n| *n > 0)
    };
    old.entries().filter(|(_, list)| !list.is_null()).map(shared).sum::<Option<usize>>().filter(|total| *total > 0)
}

/// Pairs the items of an ordered list, as a text diff pairs lines.
fn aligned(old: &[Value], new: &[Value], old_hashes: &[u64], new_hashes: &[u64]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let (mut from, mut to) = (0, 0);
    for step in sequence::steps(old_hashes, new_hashes) {
        if let (DiffTag::Equal, old_range, new_range) = step.as_tag_tuple() {
            pair_changed(old, new, from..old_range.start, to..new_range.start, &mut pairs);
            (from, to) = (old_range.end, new_range.end);
            pairs.extend(old_range.map(Some).zip(new_range.map(Some)));
        }
    }
    pair_changed(old, new, from..old.len(), to..new.len(), &mut pairs);
    pairs
}

/// Between two equal stretches, pairs each item with the one most like it, keeping their order.
fn pair_changed(
    old: &[Value],
    new: &[Value],
    old_only: Range<usize>,
    mut new_only: Range<usize>,
    pairs: &mut Vec<Pair>,
) {
    if old_only.len() == new_only.len() {
        return pairs.extend(old_only.map(Some).zip(new_only.map(Some)));
    }
    let last = old_only.end;
    for from in old_only {
        let candidates = new_only.clone().take(LOOKAHEAD).map(|to| (similarity(&old[from], &new[to]), to));
        let best = candidates.rev().max_by_key(|(similarity, _)| *similarity).filter(|(similarity, _)| *similarity > 0);
        let has_better_match = |(own, to): &(usize, usize)| {
            (from + 1..last).take(LOOKAHEAD).any(|at| similarity(&old[at], &new[*to]) > *own)
        };
        match best.filter(|best| !has_better_match(best)) {
            Some((_, to)) => {
                pairs.extend((new_only.start..to).map(|at| (None, Some(at))));
                pairs.push((Some(from), Some(to)));
                new_only.start = to + 1;
            }
            None => pairs.push((Some(from), None)),
        }
    }
    pairs.extend(new_only.map(|at| (None, Some(at))));
}

/// How many scalars two values share. `--flag=a` and `--flag=b` count as shared.
fn similarity(old: &Value, new: &Value) -> usize {
    let flag = |value: &Value| value.as_str()?.split_once('=').map(|(flag, _)| Text::from(flag));
    match (old.plain(), new.plain()) {
        (Value::Map(map), Value::Map(_)) => map.iter().map(|(key, member)| similarity(member, new.get(key))).sum(),
        (Value::List(old), Value::List(new)) => old.iter().zip(new).map(|(old, new)| similarity(old, new)).sum(),
        (old, new) => usize::from(old == new || flag(old).is_some() && flag(old) == flag(new)),
    }
}
