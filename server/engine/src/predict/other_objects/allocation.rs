//! Finds objects that compete for something that only one object in a cluster can have: a node port, a cluster IP, or
//! being the default PriorityClass.

use foldhash::HashMap;

use crate::diff::DiffedChange;
use crate::objects::{Doubt, ObjectState, Problem, ProblemKind};
use crate::plan::{Configuration, Operation};
use crate::report::{Path, Step, code};
use crate::value::{Text, Value};

struct Allocation<'a> {
    /// The advice for this type of allocation. It also tells the types apart.
    fix: &'static str,
    text: Text,
    value: &'a Value,
    path: Path,
}

fn allocations<'a>(change: &DiffedChange, object: &'a Value) -> Vec<Allocation<'a>> {
    const PORT: &str = "Choose a free port, or leave the field out so that the API server chooses one.";
    const ADDRESS: &str = "Choose a free address, or leave the field out so that the API server chooses one.";
    const DEFAULT: &str = "Remove `globalDefault` from the other PriorityClass first, in a separate apply.";
    let mut found = Vec::new();
    let mut add = |fix, path, value: &'a Value| {
        let text = value.scalar_text().filter(|text| !["", "0", "None", "false"].contains(&text.as_str()));
        found.extend(text.filter(|_| !crate::predict::validate::is_redacted(value)).map(|text| Allocation {
            fix,
            text,
            value,
            path,
        }));
    };
    if change.is("scheduling.k8s.io", "PriorityClass") {
        add(DEFAULT, Path::dotted("globalDefault"), object.get("globalDefault"));
    } else if change.is("", "Service") {
        add(ADDRESS, Path::dotted("spec.clusterIP"), object.at("spec.clusterIP"));
        if matches!(object.at("spec.type").as_str(), Some("LoadBalancer" | "NodePort")) {
            add(PORT, Path::dotted("spec.healthCheckNodePort"), object.at("spec.healthCheckNodePort"));
            for (at, port) in object.at("spec.ports").items().iter().enumerate() {
                add(PORT, Path::dotted("spec.ports").with(Step::Index(at)).with("nodePort"), port.get("nodePort"));
            }
        }
    }
    found
}

/// The object with the values that the API server picked, if the provider reads those back.
fn live(state: &ObjectState) -> &Value {
    if state.server.is_null() { &state.body } else { &state.server }
}

/// The objects that have one allocation, and those that ask for it.
#[derive(Default)]
struct Contenders<'a> {
    holders: Vec<&'a DiffedChange>,
    /// The objects that ask for the allocation and do not have it yet.
    requesters: Vec<(&'a DiffedChange, Allocation<'a>)>,
}

pub fn problems(objects: &[&DiffedChange], code: &Configuration) -> Vec<(usize, Problem)> {
    let mut contenders: HashMap<_, Contenders> = HashMap::default();
    for change in objects {
        let key = |allocation: &Allocation| (change.name().cluster.as_deref(), allocation.fix, allocation.text.clone());
        for held in change
            .live
            .as_deref()
            .or(change.old_state().map(live))
            .map(|old| allocations(change, old))
            .unwrap_or_default()
        {
            contenders.entry(key(&held)).or_default().holders.push(change);
        }
        for requested in allocations(change, change.after()) {
            let Contenders { holders, requesters } = contenders.entry(key(&requested)).or_default();
            let holds_it = holders.last().is_some_and(|holder| holder.index == change.index);
            let overlaps_old_object =
                change.operation == (Operation::Replace { create_first: true }) && change.is_renamed();
            // One Service may have a port for both TCP and UDP.
            let requests_again = requesters.last().is_some_and(|(requester, _)| requester.index == change.index);
            if (!holds_it || overlaps_old_object) && !requests_again {
                requesters.push((change, requested));
            }
        }
    }
    let mut found: Vec<_> = contenders
        .values()
        .flat_map(|contenders| {
            contenders.requesters.iter().filter_map(|(requester, requested)| {
                Some((requester.index, problem(requester, requested, contenders, code)?))
            })
        })
        .collect();
    found.sort_by_cached_key(|(at, problem)| (*at, problem.path.to_string()));
    found
}

fn problem(
    requester: &DiffedChange,
    requested: &Allocation,
    contenders: &Contenders,
    terraform: &Configuration,
) -> Option<Problem> {
    let is_same_object = |other: &DiffedChange| other.index != requester.index && other.name() == requester.name();
    let holder = contenders.holders.iter().find(|holder| !is_same_object(holder));
    let rival =
        || contenders.requesters.iter().find(|(other, _)| other.index != requester.index && !is_same_object(other));
    let (clause, doubt) = match holder {
        Some(holder) if holder.index == requester.index => {
            ("the old object still has while the new one is created".into(), None)
        }
        Some(holder) if keeps(holder, requested) => {
            let doubt = holder.provider_facts.retry.map(|_| Doubt::Possible);
            (format!("{} already has", holder.label()), doubt)
        }
        Some(holder) if terraform.waits_for(&requester.resource.address, &holder.resource.address) => return None,
        Some(holder) => {
            (format!("{} releases in this same apply, possibly too late", holder.label()), Some(Doubt::Possible))
        }
        None => (format!("{} also asks for", rival()?.0.label()), Some(Doubt::OneOfSeveral)),
    };
    let description = format!("is {}, which {clause}", code(requested.value));
    Some(Problem::new(ProblemKind::Invalid, requested.path.clone(), description, requested.fix).doubted(doubt))
}

fn keeps(holder: &DiffedChange, held: &Allocation) -> bool {
    let has =
        |object: &Value| allocations(holder, object).iter().any(|own| (own.fix, &own.text) == (held.fix, &held.text));
    match holder.operation {
        Operation::Keep | Operation::Forget => true,
        Operation::Update => has(holder.after()) || has(live(holder.latest())),
        _ => false,
    }
}
