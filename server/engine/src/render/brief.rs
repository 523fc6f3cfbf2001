//! Draws a change in few lines, for a terminal and a comment: an outline in place of the fields that it stands for, and
//! one line where YAML would take six.

use std::borrow::Cow;

use foldhash::HashMap;

use super::yaml::{Label, Writer};
use super::{Line, Mark};
use crate::report::{Change, Field, Outline, Path, Shown, Side, Sign, Step};

const MIN_ITEMS: usize = 3;

/// How many lines are shown of a new text, and of a list item that is removed.
const NEW_TEXT_LINES: usize = 20;
const REMOVED_ITEM_LINES: usize = 12;

/// `fields` are those of the change's fields that are shown with it.
pub fn brief(change: &Change, fields: &[&Field]) -> Vec<Line> {
    let mut lines = match change.whole.zip(change.object.as_ref()) {
        Some((side, object)) => whole(change, side, object),
        None => {
            let own =
                fields.iter().filter(|field| change.outline.as_ref().is_none_or(|outline| !outline.covers(field)));
            let own: Vec<Cow<'_, Field>> =
                one_for_all_items(own.copied().collect()).into_iter().map(shortened).collect();
            super::fields(own.iter().map(AsRef::as_ref))
        }
    };
    // A note, such as the count of changed descriptions, already says why there is nothing else to show.
    lines.extend(change.outline.iter().filter(|it| !it.lines.is_empty() || change.notes.is_empty()).flat_map(outline));
    lines
}

fn outline(outline: &Outline) -> Vec<Line> {
    let mut writer = Writer::default();
    let title = outline.path.fields().next_back().unwrap_or_default();
    match outline.lines.is_empty() {
        true => writer.line(Mark::Remark, 0, &format!("{title}: (written differently, with the same meaning)")),
        false => writer.line(Mark::Context, 0, &format!("{title}:")),
    }
    for line in &outline.lines {
        let mark = match line.sign {
            Sign::Added => Mark::Added,
            Sign::Removed => Mark::Removed,
            Sign::Tightened | Sign::Changed => Mark::Changed,
        };
        let comment = (line.sign == Sign::Tightened).then_some("tightened");
        writer.lines.push(Line { comment, ..Line::new(mark, 2, &line.text) });
    }
    writer.lines
}

/// The object without what its title or its outline says, and without an `apiVersion` that goes without saying.
fn whole(change: &Change, side: Side, object: &Shown) -> Vec<Line> {
    let mut object = object.clone();
    let is_crd = change.name.kind.as_deref() == Some("CustomResourceDefinition");
    let outlined =
        change.outline.as_ref().map(|outline| if is_crd { Path::dotted("spec") } else { outline.path.clone() });
    let in_title = ["kind", "metadata.name", "metadata.namespace"]
        .into_iter()
        .filter(|_| change.name.kind.is_some() && change.name.name.is_some());
    in_title.map(Path::dotted).chain(outlined).for_each(|path| remove(&mut object, &path.0));
    let is_usual = |version: &Shown| {
        let version = version.to_string();
        version == "v1"
            || version.strip_suffix("/v1").is_some_and(|group| !group.contains('.') || group.ends_with(".k8s.io"))
    };
    if object.get("apiVersion").is_some_and(is_usual) {
        remove(&mut object, &[Step::from("apiVersion")]);
    }
    if object == Shown::Map(Vec::new()) {
        return Vec::new();
    }
    let mut writer = Writer::default();
    writer.value(if side == Side::After { Mark::Added } else { Mark::Removed }, 0, Label::Root, &object);
    writer.lines
}

fn remove(value: &mut Shown, steps: &[Step]) {
    let (Shown::Map(entries), Some((step, rest))) = (value, steps.split_first()) else { return };
    entries.retain_mut(|(key, member)| {
        let is_it = step.as_field() == Some(key);
        if is_it {
            remove(member, rest);
        }
        !is_it || !rest.is_empty() && *member != Shown::Map(Vec::new())
    });
}

/// The same edit in several items of one list is drawn once, under all their names.
fn one_for_all_items(fields: Vec<&Field>) -> Vec<Cow<'_, Field>> {
    let item_at = |field: &Field| {
        field.path.0[..field.path.0.len().saturating_sub(1)].iter().position(|it| matches!(it, Step::Item(_)))
    };
    let key = |field: &Field| {
        let mut alike = field.clone();
        alike.path.0.remove(item_at(field)?);
        super::fold::key(&alike)
    };
    let keys: Vec<Option<String>> = fields.iter().map(|field| key(field)).collect();
    let mut alike: HashMap<&str, Vec<&Field>> = HashMap::default();
    for (key, field) in keys.iter().zip(&fields).filter_map(|(key, field)| Some((key.as_deref()?, *field))) {
        alike.entry(key).or_default().push(field);
    }
    let merged = |(key, field): (&Option<String>, &&Field)| {
        let (all, at) =
            key.as_deref().map(|key| &alike[key]).filter(|all| all.len() >= MIN_ITEMS).zip(item_at(field))?;
        if !std::ptr::eq(all[0], *field) {
            return Some(None);
        }
        let names: Vec<String> =
            all.iter().map(|it| Path(vec![it.path.0[at].clone()]).to_string().replace(['[', ']'], "")).collect();
        let mut merged = (*field).clone();
        merged.path.0[at] = Step::Item([("each of".into(), Shown::String(names.join(", ").into()))].into());
        Some(Some(merged))
    };
    let drawn = keys
        .iter()
        .zip(&fields)
        .filter_map(|pair| merged(pair).map_or(Some(Cow::Borrowed(*pair.1)), |it| it.map(Cow::Owned)));
    drawn.collect()
}

fn shortened(field: Cow<'_, Field>) -> Cow<'_, Field> {
    let (is_added, value) = match (&field.before, &field.after) {
        (None, Some(value)) => (true, value),
        (Some(value), None) => (false, value),
        _ => return field,
    };
    let is_item = !matches!(field.path.0.last(), Some(Step::Field(_)));
    let shorter = match value {
        _ if is_item && field.path.fields().next_back() == Some("env") => variable(value),
        _ if is_added => with_texts_cut(value),
        Shown::Map(_) if is_item => named_only(value),
        _ => None,
    };
    let Some(shorter) = shorter else { return field };
    let (before, after) = if is_added { (None, Some(shorter)) } else { (Some(shorter), None) };
    Cow::Owned(Field { before, after, ..field.into_owned() })
}

/// Such as `LOG_LEVEL from ConfigMap params, key log.level, optional`.
fn variable(item: &Shown) -> Option<Shown> {
    let Shown::Map(sources) = item.get("valueFrom").filter(|_| item.get("value").is_none())? else { return None };
    let [(sort, source)] = &sources[..] else { return None };
    let optional = if source.get("optional") == Some(&Shown::Bool(true)) { ", optional" } else { "" };
    let from = match sort.as_str() {
        "configMapKeyRef" => format!("ConfigMap {}, key {}{optional}", source.get("name")?, source.get("key")?),
        "secretKeyRef" => format!("Secret {}, key {}{optional}", source.get("name")?, source.get("key")?),
        "fieldRef" => format!("the pod's {}", source.get("fieldPath")?),
        _ => return None,
    };
    Some(Shown::String(format!("{} from {from}", item.get("name")?).into()))
}

fn with_texts_cut(value: &Shown) -> Option<Shown> {
    match value {
        Shown::String(text) => {
            let more = text.lines().count().checked_sub(NEW_TEXT_LINES).filter(|more| *more > 1)?;
            let kept: String = text.split_inclusive('\n').take(NEW_TEXT_LINES).collect();
            Some(Shown::String(format!("{kept}… {more} more lines").into()))
        }
        Shown::Map(entries) => {
            let cut: Vec<Option<Shown>> = entries.iter().map(|(_, member)| with_texts_cut(member)).collect();
            let or_whole = |((key, member), cut): (&(_, Shown), Option<Shown>)| {
                (Clone::clone(key), cut.unwrap_or_else(|| member.clone()))
            };
            cut.iter().any(Option::is_some).then(|| Shown::Map(entries.iter().zip(cut).map(or_whole).collect()))
        }
        _ => None,
    }
}

fn named_only(item: &Shown) -> Option<Shown> {
    let mut writer = Writer::default();
    writer.value(Mark::Removed, 0, Label::Root, item);
    let (name, count) = (item.get("name")?, writer.lines.len());
    (count > REMOVED_ITEM_LINES).then(|| Shown::String(format!("{name}, with all of its {count} lines").into()))
}
