//! Validates resource requests and limits, LimitRanges and ResourceQuotas.

use super::check::Check;
use super::cursor::Cursor;
use super::metadata;
use crate::kube::quantity::Quantity;
use crate::kube::syntax::Syntax;
use crate::objects::Doubt;
use crate::report::code;

const OF_CONTAINERS: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const COUNTED: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub fn not_negative(check: &mut Check, at: &Cursor) {
    if Quantity::of(at.value).is_some_and(|amount| amount.0 < 0) {
        check.refuse(at, format_args!("cannot be {}", code(at.value)), "Use an amount that is not negative.");
    }
}

fn whole(check: &mut Check, at: &Cursor) {
    if Quantity::of(at.value).is_some_and(|amount| amount.0 % Quantity::ONE.0 != 0) {
        check.refuse(at, format_args!("cannot be {}", code(at.value)), "Use a whole number.");
    }
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn container_resource(check: &mut Check, name: &str, amount: &Cursor) {
    if name.contains('/') {
        check.key(amount, name, Syntax::QualifiedName);
    } else if !OF_CONTAINERS.contains(&name) && !name.starts_with("hugepages-") {
        let fix = "Use `cpu`, `memory`, `ephemeral-storage`, or a name with a prefix such as `nvidia.com/gpu`.";
        check.refuse(amount, "is not a resource that a container can use", fix);
    }
}

/// Checks a map of container resources, such as `limits`.
pub fn amounts(check: &mut Check, at: &Cursor, dotted: &str) {
    for (name, amount) in at.entries(dotted) {
        container_resource(check, name, &amount);
        not_negative(check, &amount);
        if is_extended(name) {
            whole(check, &amount);
        }
    }
}

pub fn requirements(check: &mut Check, at: &Cursor) {
    amounts(check, at, "limits");
    amounts(check, at, "requests");
    let limits = at.value.get("limits");
    let amounts = || at.entries("limits").chain(at.entries("requests"));
    for (name, amount) in amounts() {
        let Some(page) = name.strip_prefix("hugepages-") else { continue };
        let sizes = Quantity::of(amount.value).zip(Quantity::parse(page).filter(|page| page.0 > 0));
        if sizes.is_some_and(|(amount, page)| amount.0 % page.0 != 0) {
            check.refuse(&amount, "is not a whole number of pages", "Use a multiple of the page size.");
        } else if amounts().all(|(name, _)| name != "cpu" && name != "memory") && !at.value.holds_unknown() {
            // A LimitRange can give a Pod the missing amount.
            let doubt = (check.kind == "Pod").then_some(Doubt::Possible);
            check
                .refuse(
                    &amount,
                    "needs a `cpu` or `memory` request or limit as well",
                    "Set a request or a limit for `cpu` or `memory`.",
                )
                .doubt = doubt;
        }
    }
    for (name, request) in at.entries("requests") {
        let limit = limits.get(name);
        let is_exact = is_extended(name) || name.starts_with("hugepages-");
        match Quantity::of(request.value).zip(Quantity::of(limit)) {
            Some((asked, most)) if is_exact && asked != most => {
                check.refuse(&request, format_args!("must equal its limit of {}", code(limit)), "Set only the limit.");
            }
            Some((asked, most)) if asked > most => {
                let description = format!("is {}, which is above its limit of {}", code(request.value), code(limit));
                let fix = "Lower the request, or raise the limit. A typed resource keeps limits that you only remove from the code.";
                check.refuse(&request, description, fix);
            }
            None if is_exact && limit.is_null() && (at.lacks("limits") || limits.as_map().is_some()) => {
                check.refuse(&request, "needs a limit of the same amount", "Set the same amount under `limits`.");
            }
            _ => {}
        }
    }
}

/// Checks the `resources` of a pod as a whole.
pub fn of_pod(check: &mut Check, pod: &Cursor) {
    let own = pod.get("resources");
    check.forbid(&own, "claims", "on the pod");
    for (name, amount) in own.entries("limits").chain(own.entries("requests")) {
        if name != "cpu" && name != "memory" && !name.starts_with("hugepages-") {
            check.refuse(
                &amount,
                "cannot be set for the pod as a whole",
                "Set this resource on the containers instead.",
            );
        }
    }
    let of_containers = |side, name| {
        pod.items("containers").filter_map(move |it| Quantity::of(it.value.at("resources").get(side).get(name)))
    };
    for (name, limit) in own.entries("limits") {
        if Quantity::of(limit.value).is_some_and(|limit| of_containers("limits", name).any(|it| it > limit)) {
            check.refuse(&limit, "is below the limit of a container", "Raise the pod's limit.");
        }
    }
    for (name, request) in own.entries("requests") {
        let sum = of_containers("requests", name).fold(0_i128, |sum, it| sum.saturating_add(it.0));
        if Quantity::of(request.value).is_some_and(|request| sum > request.0.max(0)) {
            check.refuse(&request, "is below what the containers request together", "Raise the pod's request.");
        }
    }
}

pub fn limit_range_item(check: &mut Check, at: &Cursor) {
    const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    let limited = at.text("type");
    if limited.is_some_and(|it| !it.contains('/')) {
        check.one_of(&at.get("type"), &["Container", "Pod", "PersistentVolumeClaim"]);
    }
    if limited == Some("Pod") {
        for name in ["default", "defaultRequest"].into_iter().filter(|name| !at.value.get(name).is_empty()) {
            check.forbid(at, name, "for the type `Pod`");
        }
    }
    if limited == Some("PersistentVolumeClaim") {
        check.at_least_one(at, &["min.storage", "max.storage"]);
    }
    for (position, bound) in ASCENDING.into_iter().enumerate() {
        for (name, amount) in at.entries(bound) {
            if matches!(limited, Some("Container" | "Pod")) {
                container_resource(check, name, &amount);
            }
            let is_below = |higher: &&&str| {
                Quantity::of(amount.value).zip(Quantity::of(at.value.get(higher).get(name))).is_some_and(|(a, b)| a > b)
            };
            if let Some(higher) = ASCENDING[position + 1..].iter().find(is_below) {
                let fix = "Keep `min`, `defaultRequest`, `default` and `max` in ascending order.";
                check.refuse(&amount, format_args!("is above the same resource's amount in {}", code(higher)), fix);
            }
        }
    }
    for (name, ratio) in at.entries("maxLimitRequestRatio") {
        if matches!(limited, Some("Container" | "Pod")) {
            container_resource(check, name, &ratio);
        }
        if Quantity::of(ratio.value).is_some_and(|ratio| ratio < Quantity::ONE) {
            check.refuse(&ratio, "is less than 1", "Use a ratio of 1 or more.");
        }
        let [least, most] =
            ["min", "max"].map(|bound| Quantity::of(at.value.get(bound).get(name)).filter(|it| it.0 > 0));
        let widest = most.zip(least).map(|(most, least)| most.0 as f64 / least.0 as f64 * Quantity::ONE.0 as f64);
        if Quantity::of(ratio.value)
            .zip(widest)
            .is_some_and(|(ratio, widest)| ratio.0 as f64 > widest * 1.001 && most >= least)
        {
            check.refuse(&ratio, "is more than `max` divided by `min`", "Lower the ratio.");
        }
    }
}

pub fn quota(check: &mut Check, at: &Cursor) {
    let scopes = || {
        let selected = at.items("scopeSelector.matchExpressions").filter_map(|it| it.text("scopeName"));
        at.items("scopes").filter_map(|scope| scope.text("")).chain(selected)
    };
    for (name, amount) in at.entries("hard") {
        let bare = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
        let is_compute = OF_CONTAINERS.contains(&bare) || bare.starts_with("hugepages-");
        if name.contains('/') {
            check.key(&amount, name, Syntax::QualifiedName);
        } else if !is_compute && !COUNTED.contains(&name) && name != "requests.storage" {
            let fix = "Use a name such as `requests.cpu`, `requests.storage` or `count/deployments.apps`.";
            check.refuse(&amount, "is not a resource that a quota can limit", fix);
        } else if scopes().any(|scope| scope == "BestEffort") && name != "pods" && !bare.starts_with("hugepages-") {
            check.refuse(&amount, "cannot be limited in the scope `BestEffort`", "Limit only `pods` in this scope.");
        } else if scopes().any(|scope| scope != "VolumeAttributesClass") && !["pods", "cpu", "memory"].contains(&bare) {
            check.refuse(
                &amount,
                "cannot be limited in a quota whose scope selects pods",
                "Put this resource in a quota without scopes.",
            );
        } else if scopes().any(|scope| scope == "VolumeAttributesClass")
            && !["persistentvolumeclaims", "requests.storage"].contains(&name)
        {
            check.refuse(
                &amount,
                "cannot be limited in the scope `VolumeAttributesClass`",
                "Limit only `persistentvolumeclaims` and `requests.storage` in this scope.",
            );
        }
        not_negative(check, &amount);
        if COUNTED.contains(&name) || is_extended(name) && !name.starts_with("requests.") {
            whole(check, &amount);
        }
    }
    for opposites in [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]] {
        if opposites.iter().all(|name| at.items("scopes").any(|scope| scope.text("") == Some(name))) {
            check.refuse(&at.get("scopes"), "holds two scopes that exclude each other", "Keep one of them.");
        }
    }
    for requirement in at.items("scopeSelector.matchExpressions") {
        metadata::values_fit_operator(check, &requirement);
        if requirement.text("scopeName").is_some_and(|scope| !scope.ends_with("Class")) {
            check.one_of(&requirement.get("operator"), &["Exists"]);
        }
    }
}
