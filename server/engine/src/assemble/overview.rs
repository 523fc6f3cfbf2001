//! Sums up a plan for its first screen: the images that change, the permissions that come and go, and what restarts.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::outline::KEPT;
use crate::report::{Change, Effect, Overview, Shown, Side, Sign, code, counted, listed};

/// The diffs of a smaller plan are as quick to read, but for that of a new workload.
const MIN_CHANGES: usize = 3;
const MAX_SENTENCES: usize = 10;

const STOP: &str = "All pods stop in";
const RESTART: &str = "All pods stop and start again in";
const ROLL: &str = "New pods roll out in";

/// `holders` has the subjects that each role is bound to, by the id of the role's change.
pub fn of(changes: &[Change], holders: &HashMap<String, BTreeSet<String>>) -> Overview {
    if changes.len() < MIN_CHANGES && !changes.iter().any(|it| it.whole == Some(Side::After) && it.name.is_workload()) {
        return Overview::default();
    }
    let applied = || changes.iter().filter(|change| !matches!(change.effect, Effect::None | Effect::Fails));
    let restart = |lead| {
        let workloads = applied().filter(|change| change.name.is_workload() && restart_of(change) == Some(lead));
        Some(listed(workloads.map(label))).filter(|it| !it.is_empty()).map(|it| format!("{lead} {it}."))
    };
    Overview {
        images: at_most(images(applied())),
        permissions: at_most(permissions(applied(), holders)),
        restarts: [STOP, RESTART, ROLL].into_iter().filter_map(restart).collect(),
    }
}

fn restart_of(workload: &Change) -> Option<&'static str> {
    let is_zero = |side: &Option<Shown>| side.as_ref().is_some_and(|count| count.to_string() == "0");
    let strategy = workload.object.as_ref().and_then(|object| object.get("spec")?.get("strategy")?.get("type"));
    match workload.effect {
        _ if workload.fields.iter().any(|field| field.path.is_within("spec.replicas") && is_zero(&field.after)) => {
            Some(STOP)
        }
        Effect::Rollout if strategy.is_none_or(|strategy| strategy.to_string() != "Recreate") => Some(ROLL),
        Effect::Rollout | Effect::Replace => Some(RESTART),
        _ => None,
    }
}

fn at_most(mut sentences: Vec<String>) -> Vec<String> {
    if sentences.len() > MAX_SENTENCES {
        let more = sentences.split_off(MAX_SENTENCES - 1).len();
        sentences.push(format!("And {more} more."));
    }
    sentences
}

fn label(change: &Change) -> String {
    format!("{} {}", change.name.kind.as_deref().unwrap_or_default(), code(change.name.located()))
}

fn images<'c>(changes: impl Iterator<Item = &'c Change>) -> Vec<String> {
    let mut users: BTreeMap<(Option<String>, String), Vec<&Change>> = BTreeMap::new();
    for change in changes.filter(|change| change.name.is_workload()) {
        let (mut found, mut removed) = (BTreeSet::new(), Vec::new());
        for field in &change.fields {
            let mut names = field.path.fields().rev();
            match (names.next(), names.next(), &field.after) {
                (Some("image"), Some("containers" | "initContainers"), Some(after)) => {
                    found.insert((field.before.as_ref().map(Shown::to_string), after.to_string()));
                }
                (Some(name), _, Some(after)) if field.before.is_none() => {
                    each_image(name, after, &mut |it| _ = found.insert((None, it)))
                }
                (Some(name), _, None) => {
                    field.before.iter().for_each(|before| each_image(name, before, &mut |it| removed.push(it)))
                }
                _ => {}
            }
        }
        // One container goes and one comes: it has been renamed.
        if let ([old], [(None, new)]) =
            (&removed[..], &found.iter().filter(|it| it.0.is_none()).cloned().collect::<Vec<_>>()[..])
        {
            found.remove(&(None, new.clone()));
            found.extend((old != new).then(|| (Some(old.clone()), new.clone())));
        }
        if let Some(object) = change.object.as_ref().filter(|_| change.whole == Some(Side::After)) {
            each_image("", object, &mut |image| _ = found.insert((None, image)));
        }
        found.into_iter().for_each(|images| users.entry(images).or_default().push(change));
    }
    let mut users: Vec<_> = users.into_iter().collect();
    let has_moved = |old: &Option<String>, new: &str| {
        let is_shown = |image: &str| !image.contains(['‹', '(']);
        old.as_deref().is_some_and(|old| is_shown(old) && is_shown(new) && registry(old) != registry(new))
    };
    users.sort_by_key(|((old, new), users)| (!has_moved(old, new), old.is_none(), std::cmp::Reverse(users.len())));
    let sentence = |((old, new), users): ((Option<String>, String), Vec<&Change>)| {
        let place =
            if users.len() > 2 { counted(users.len(), "workload") } else { listed(users.into_iter().map(label)) };
        let moved = if has_moved(&old, &new) { ", from another registry" } else { "" };
        match old {
            Some(old) => format!("{} becomes {}{moved}, in {place}.", code(old), code(new)),
            None => format!("{} is new in {place}.", code(new)),
        }
    };
    users.into_iter().map(sentence).collect()
}

/// `name` is the field that holds the value.
fn each_image(name: &str, value: &Shown, visit: &mut impl FnMut(String)) {
    match value {
        Shown::List(items) => items.iter().for_each(|item| each_image(name, item, visit)),
        Shown::Map(_) if matches!(name, "containers" | "initContainers") => {
            value.get("image").into_iter().for_each(|it| visit(it.to_string()))
        }
        Shown::Map(entries) => entries.iter().for_each(|(key, member)| each_image(key, member, visit)),
        _ => {}
    }
}

/// `None` for Docker Hub.
fn registry(image: &str) -> Option<&str> {
    let host =
        image.split_once('/').map(|(host, _)| host).filter(|host| host.contains(['.', ':']) || *host == "localhost");
    host.filter(|host| !["docker.io", "index.docker.io"].contains(host))
}

fn permissions<'c>(
    changes: impl Iterator<Item = &'c Change>,
    holders: &HashMap<String, BTreeSet<String>>,
) -> Vec<String> {
    let (mut gains, mut losses) = (Vec::new(), Vec::new());
    for change in changes.filter(|change| change.name.group.as_deref() == Some("rbac.authorization.k8s.io")) {
        let is_aggregation = |name: &str| name == "aggregationRule" || name.contains("aggregate-to-");
        if change.fields.iter().any(|field| field.path.fields().any(is_aggregation)) {
            gains.push(format!("{} changes which roles it is aggregated with.", label(change)));
        }
        let Some(outline) = &change.outline else { continue };
        let is_binding = change.name.kind.as_deref().is_some_and(|kind| kind.ends_with("Binding"));
        let bound = holders
            .get(&change.id)
            .filter(|it| !it.is_empty())
            .map(|it| format!(", for {},", listed(it.iter().map(code))));
        for (sign, sentences) in [(Sign::Added, &mut gains), (Sign::Removed, &mut losses)] {
            let what = listed(outline.lines.iter().filter(|line| line.sign == sign).map(|line| code(&line.text)));
            let kept = outline
                .lines
                .iter()
                .filter_map(|line| line.text.strip_prefix(KEPT).filter(|_| line.sign == Sign::Changed));
            let what = match listed(kept.map(code)) {
                kept if sign == Sign::Removed && !kept.is_empty() => format!("{what}, and keeps {kept}"),
                _ => what,
            };
            let verb = match (sign, is_binding) {
                (Sign::Added, true) => "grants",
                (Sign::Added, false) => "gains",
                (_, true) => "no longer grants",
                (_, false) => "loses",
            };
            sentences.extend(
                (!what.is_empty())
                    .then(|| format!("{}{} {verb} {what}.", label(change), bound.as_deref().unwrap_or_default())),
            );
        }
    }
    gains.into_iter().chain(losses).collect()
}
