//! `address-churn`: an object is deleted and created again only because its Terraform address changes. The finding
//! offers the blocks that avoid this.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::kube::workload::Pods;
use crate::plan::{Operation, Resource};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity, code};
use crate::rules::support::hcl;
use crate::rules::support::wording::singular_or_plural;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "address-churn",
    severity: Severity::Danger,
    checklist: false,
    summary: "An object is deleted and created again only because its Terraform address changes.",
    why: "A shifted `count` index, a renamed resource or a move to a `_v1` type looks like a harmless refactoring. But \
          Terraform deletes the object at one address and creates it at the other, in no fixed order. The apply can \
          therefore also fail, or end with the object deleted.",
    remedy: "Add the blocks that the finding gives: either `moved`, or `removed` and `import`.",
    acceptable: "Never, because adding the blocks costs nothing.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let churned = || context.acted_on().filter(|change| change.operation == Operation::Readdress);
    let releases: HashSet<&str> =
        churned().filter(|change| change.route == Route::HelmRelease).map(|change| &*change.resource.address).collect();
    let mut groups: BTreeMap<(String, String), Vec<Move>> = BTreeMap::new();
    for change in
        churned().filter(|change| change.route != Route::Helm || !releases.contains(&*change.resource.address))
    {
        if let Some(former) = change.former_resource.as_deref() {
            groups
                .entry((former.block_address(), change.resource.block_address()))
                .or_default()
                .push(Move { change, former });
        }
    }
    let mut instances: HashMap<String, Vec<Move>> = HashMap::default();
    for change in context.changes.iter().filter(|change| !groups.is_empty() && change.old_state().is_some()) {
        let former = change.former_resource.as_deref().unwrap_or(&change.resource);
        instances.entry(former.block_address()).or_default().push(Move { change, former });
    }
    groups
        .iter()
        .map(|((from, _), moves)| group_finding(moves, instances.get(from).map_or(&[], Vec::as_slice)))
        .collect()
}

/// An object, and the resource that held it before the plan.
#[derive(Clone, Copy)]
struct Move<'a> {
    change: &'a PredictedChange,
    former: &'a Resource,
}

/// `moves` are between the same two resource blocks, and `instances` are all that the first had.
fn group_finding(moves: &[Move<'_>], instances: &[Move<'_>]) -> RawFinding {
    let worst = moves.iter().min_by_key(|moved| cost(moved.change).is_none()).unwrap_or(&moves[0]);
    let Move { change, former } = *worst;
    let labels: Vec<String> = moves.iter().map(|moved| moved.change.label()).collect();
    let is_shift = former.block_address() == change.resource.block_address()
        && [former, &change.resource].iter().all(|resource| without_index(&resource.address).is_some());
    let why = match moves.len() {
        1 => format!("its address changes from {} to {}", code(&former.address), code(&change.resource.address)),
        _ if is_shift => format!("their indexes in {} shift", code(former.block_address())),
        _ => {
            format!(
                "their addresses change, for example from {} to {}",
                code(&former.address),
                code(&change.resource.address)
            )
        }
    };
    let mut costs: Vec<&str> = moves.iter().filter_map(|moved| cost(moved.change)).collect();
    costs.sort_unstable();
    costs.dedup();
    let mut message = format!(
        "{} {} deleted and created again only because {why}.",
        listed(labels.clone()),
        singular_or_plural(moves.len(), "is", "are")
    );
    if moves.iter().all(|moved| moved.change.edits().is_empty()) {
        message += " No field changes.";
    }
    if !costs.is_empty() {
        message += &format!(" As a result, {}.", listed(costs.iter().map(|cost| (*cost).to_owned())));
    }
    message += " Terraform may run the create before the delete, so the apply can fail or end with the object deleted.";

    let (remedy, snippet) = match (former.resource_type.as_str(), change.route) {
        ("helm_release", route) if route != Route::HelmRelease => (
            "First annotate the object with `helm.sh/resource-policy: keep` in a separate apply. Then import the \
             object, or let the other release adopt it with `take_ownership = true`.",
            (route != Route::Helm).then(|| moves.iter().map(|moved| hcl::import(moved.change)).collect()),
        ),
        (_, Route::Helm) => (
            "Take the old address out of the state with this `removed` block, and let the release adopt the object \
             with `take_ownership = true`.",
            Some(vec![hcl::removed(former)]),
        ),
        _ if is_shift => (
            "Replace `count` with a `for_each` that is keyed by kind and name, and add these `moved` blocks.",
            Some(for_each_migration(instances)),
        ),
        (same, _) if same == change.resource.resource_type => (
            "Use `moved` to tell Terraform that the old and the new address are the same object.",
            Some(moves.iter().map(|moved| hcl::moved(&moved.former.address, &moved.change.resource.address)).collect()),
        ),
        _ => (
            "Take the old address out of the state with `removed`, and adopt the object with `import`. The provider \
             refuses a `moved` block between resource types.",
            Some(
                [hcl::removed(former)].into_iter().chain(moves.iter().map(|moved| hcl::import(moved.change))).collect(),
            ),
        ),
    };
    let severity = if costs.is_empty() { Severity::Warning } else { Severity::Danger };
    let finding = RawFinding::new(change, message, remedy).severity(severity).naming(labels);
    RawFinding { snippet: snippet.map(|blocks: Vec<String>| blocks.join("\n")), ..finding }
}

fn cost(change: &PredictedChange) -> Option<&'static str> {
    match change.kind() {
        "Job" => Some("a Job runs again"),
        "CronJob" => None,
        _ if change.route == Route::HelmRelease || Pods::of(change.before()).is_some() => Some("the pods go down"),
        "Service" => Some("the Service loses its cluster IP"),
        "Ingress" => Some("the Ingress stops serving"),
        "PersistentVolumeClaim" | "PersistentVolume" => Some("a volume's data is lost"),
        "Namespace" => Some("everything in the Namespace is deleted"),
        "CustomResourceDefinition" => Some("every object of the CRD's kind is deleted"),
        _ => None,
    }
}

fn without_index(address: &str) -> Option<&str> {
    let (resource, index) = address.strip_suffix(']')?.rsplit_once('[')?;
    index.parse::<usize>().is_ok().then_some(resource)
}

/// The `moved` blocks from `count` indexes to `for_each` keys. Moves from one index to the next would chain, and carry
/// every object to the last index.
fn for_each_migration(instances: &[Move<'_>]) -> Vec<String> {
    let short =
        |moved: &Move| format!("{}/{}", moved.change.kind(), moved.change.name().name.as_deref().unwrap_or_default());
    let module = |moved: &Move| without_index(&moved.former.address).map(str::to_owned);
    let is_unique =
        instances.iter().map(|moved| (module(moved), short(moved))).collect::<HashSet<_>>().len() == instances.len();
    let key = |moved: &Move| {
        if is_unique { short(moved) } else { format!("{}/{}", moved.change.kind(), moved.change.name().qualified()) }
    };
    let namespace = if is_unique { "" } else { "${o.metadata.namespace}/" };
    let how = format!("# for_each = {{ for o in OBJECTS : \"${{o.kind}}/{namespace}${{o.metadata.name}}\" => o }}\n");
    let block = |moved: &Move| {
        Some(hcl::moved(&moved.former.address, &format!("{}[{}]", module(moved)?, hcl::quoted(&key(moved)))))
    };
    [how].into_iter().chain(instances.iter().filter_map(block)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object, yaml};

    const RULE: &str = super::RULE.id;

    #[test]
    fn a_renamed_resource_gets_a_moved_block() {
        let web = deployment("web", "", "");
        let finding = TestPlan::new().delete(&web).create(&web).fires(RULE, Danger, "the pods go down");
        assert_eq!(
            finding.snippet.unwrap(),
            "moved {\n  from = kubectl_manifest.r0\n  to   = kubectl_manifest.r1\n}\n"
        );
    }

    #[test]
    fn another_type_gets_removed_and_import() {
        let settings = object("v1/ConfigMap", "settings", "");
        let created = json!({"actions": ["create"], "after": {"manifest": yaml(&settings)}});
        let plan = TestPlan::new().delete(&settings).resource("kubernetes_manifest.settings", created);
        let snippet = plan.fires(RULE, Warning, "No field changes").snippet.unwrap();
        assert!(snippet.contains("from = kubectl_manifest.r0\n  lifecycle {\n    destroy = false"));
        assert!(snippet.contains("id = \"apiVersion=v1,kind=ConfigMap,namespace=shop,name=settings\""));
    }

    #[test]
    fn a_shift_is_one_finding_that_rekeys_every_instance() {
        let [a, b, c, new] = ["a", "b", "c", "new"].map(|name| object("v1/ConfigMap", name, ""));
        let at = |index: usize| json!(format!("kubectl_manifest.all[{index}]"));
        let plan = TestPlan::new().keep(&a).with("address", at(0)).replace(&b, &new).with("address", at(1));
        let plan = plan.replace(&c, &b).with("address", at(2)).create(&c).with("address", at(3));
        let snippet = plan.fires(RULE, Warning, "indexes in `kubectl_manifest.all` shift").snippet.unwrap();
        for (index, name) in ["a", "b", "c"].iter().enumerate() {
            let block =
                format!("from = kubectl_manifest.all[{index}]\n  to   = kubectl_manifest.all[\"ConfigMap/{name}\"]");
            assert!(snippet.contains(&block), "{snippet}");
        }
    }

    #[test]
    fn different_objects_are_no_churn() {
        TestPlan::new().delete(&deployment("old", "", "")).create(&deployment("new", "", "")).quiet(RULE);
    }
}
