//! Follows a finding's path from a resource's block to the attribute, or to the line of YAML.

use std::rc::Rc;

use kubeplan_engine::report::{Change, Path, Route, Shown, Step};

use super::node::{Content, Node, only};
use super::scope::Scope;

/// `None` if the block's own line is the best that can be said.
pub fn find(scope: &Scope<'_>, block: &Rc<Node>, change: &Change, path: &Path) -> Option<Rc<Node>> {
    // What is removed has no line, and another item may have taken its place.
    let removed = change.fields.iter().find(|field| field.after.is_none() && path.starts_with(&field.path));
    let steps = &path.0[..removed.map_or(path.0.len(), |field| field.path.0.len().saturating_sub(1))];
    let start = match change.route {
        _ if change.actions == ["delete"] || change.actions == ["forget"] || change.deposed => return None,
        Route::Helm | Route::Patch => return None,
        Route::HelmRelease if steps.len() > 1 && steps[0].as_field() == Some("values") => {
            return release_value(scope, block, &steps[1..]);
        }
        Route::Kubectl if path.is_within("metadata.namespace") && block.member("override_namespace").is_some() => {
            return block.member("override_namespace");
        }
        Route::Manifest => block.member("manifest")?,
        Route::Kubectl => block.member("yaml_body")?,
        Route::Typed | Route::HelmRelease | Route::Other => block.clone(),
    };
    let mut found = follow(scope, &start, steps, change.object.as_ref());
    // The first of several blocks would be taken for the one that is meant.
    found.pop_if(|node| matches!(&node.content, Content::Blocks(all) if all.len() > 1));
    // `spec` and `metadata` say no more than the block does.
    found.pop().filter(|_| !found.is_empty() || steps.len() == 1 || change.route == Route::Other)
}

/// Whether the code has another value than the plan, and so is not the code that was planned.
pub fn contradicts(node: &Node, change: &Change, path: &Path) -> bool {
    let below = |value: &'_ Shown, step: &Step| match (step, value) {
        (Step::Field(name), _) => value.get(name).cloned(),
        (_, Shown::List(items)) => {
            items.iter().enumerate().find(|(at, item)| step.leads_to(*at, item)).map(|(_, item)| item.clone())
        }
        _ => None,
    };
    let planned = node
        .text()
        .and(change.object.clone())
        .and_then(|object| path.0.iter().try_fold(object, |value, step| below(&value, step)));
    match (node.text(), planned) {
        (Some(written @ ("true" | "false")), Some(Shown::Bool(planned))) => written != planned.to_string(),
        (Some(written), Some(planned @ Shown::String(_))) if path.fields().next_back() == Some("image") => {
            !planned.hides_something() && written != planned.to_string()
        }
        _ => false,
    }
}

/// The node at each step, as far as the steps can be followed. `planned` is the value that `start` has in the plan.
fn follow(scope: &Scope<'_>, start: &Rc<Node>, steps: &[Step], mut planned: Option<&Shown>) -> Vec<Rc<Node>> {
    let mut found: Vec<Rc<Node>> = Vec::new();
    for step in steps {
        let Some(node) = scope.open(found.last().unwrap_or(start)) else { break };
        let planned_items = if let Some(Shown::List(items)) = planned { &items[..] } else { &[] };
        let position = planned_items.iter().enumerate().position(|(position, item)| step.leads_to(position, item));
        let (next, below) = match step {
            Step::Field(name) => (node.member(name), planned.and_then(|it| it.get(name))),
            _ => (item(scope, &node, step, position, planned_items.len()), position.map(|at| &planned_items[at])),
        };
        let Some(next) = next else { break };
        found.push(next);
        planned = below;
    }
    found
}

/// The item is at `position` among the `count` that the plan has.
fn item(scope: &Scope<'_>, list: &Node, step: &Step, position: Option<usize>, count: usize) -> Option<Rc<Node>> {
    let items = list.items()?;
    let by_key = || {
        let Step::Item(key) = step else { return None };
        let has = |item: &Node, name: &str, value: &Shown| match item.member(name) {
            Some(own) => scope.open(&own).is_some_and(|own| own.text() == Some(&value.to_string())),
            None => name == "protocol" && value.to_string() == "TCP",
        };
        let has_key =
            |item: &&Rc<Node>| scope.open(item).is_some_and(|it| key.iter().all(|(name, value)| has(&it, name, value)));
        only(items.iter().filter(has_key))
    };
    // The provider may reorder nested blocks, and a `dynamic` block stands for any number of them.
    let keeps_order = matches!(list.content, Content::List(_))
        || items.iter().all(|it| !matches!(it.content, Content::Unknown))
            && (count == 1 || matches!(step, Step::Index(_)));
    by_key().or_else(|| items.get(position?).filter(|_| keeps_order && items.len() == count)).cloned()
}

/// A `set` wins over every item of `values`, and a later item wins over an earlier one.
fn release_value(scope: &Scope<'_>, block: &Node, steps: &[Step]) -> Option<Rc<Node>> {
    let name: Vec<String> = steps.iter().map_while(Step::as_field).map(|key| key.replace('.', "\\.")).collect();
    for sort in ["set_sensitive", "set_list", "set"] {
        let Some(settings) = block.member(sort) else { continue };
        for setting in scope.open(&settings)?.items()?.iter().rev() {
            let opened = scope.open(setting)?;
            let (own, also_set) = (opened.member("name")?, format!(",{}=", name.join(".")));
            // Helm reads what follows a comma in a value as another setting.
            if opened.member("value").is_some_and(|value| value.text().is_some_and(|text| text.contains(&also_set))) {
                return Some(setting.clone());
            }
            match own.text()?.strip_prefix(&name.join(".")) {
                Some("") => return Some(setting.clone()),
                // It sets an item of the list, and which one the finding means cannot be told.
                Some(rest) if rest.starts_with(['[', '.']) => return None,
                _ => {}
            }
        }
    }
    for values in scope.open(&block.member("values")?)?.items()?.iter().rev() {
        let mut found = follow(scope, values, steps, None);
        if found.len() >= name.len() {
            return found.pop();
        }
        // A value that cannot be told may hold the rest of the path.
        scope.open(found.last().unwrap_or(values)).filter(|node| !node.may_have_any_member())?;
    }
    None
}
