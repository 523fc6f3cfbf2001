//! Finds objects that compete for something that only one object in a cluster can have: a node port, a cluster IP, or
//! being the default PriorityClass.

use foldhash::HashMap;

use crate::diff::DiffedChange;
use crate::objects::{Doubt, ObjectState, Problem, ProblemKind};
use crate::plan::Operation;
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
fn live(version: &ObjectState) -> &Value {
    if version.server.is_null() { &version.body } else { &version.server }
}

/// The objects that have one allocation, and those that ask for it.
#[derive(Default)]
struct Parties<'a> {
    holders: Vec<&'a DiffedChange>,
    /// The objects that ask for the allocation and do not have it yet.
    askers: Vec<(&'a DiffedChange, Allocation<'a>)>,
}

pub fn problems(objects: &[&DiffedChange]) -> Vec<(usize, Problem)> {
    let mut parties: HashMap<_, Parties> = HashMap::default();
    for change in objects {
        let key = |allocation: &Allocation| (change.name().cluster.as_deref(), allocation.fix, allocation.text.clone());
        for held in change.old_state().map(|old| allocations(change, live(old))).unwrap_or_default() {
            parties.entry(key(&held)).or_default().holders.push(change);
        }
        for asked in allocations(change, change.after()) {
            let Parties { holders, askers } = parties.entry(key(&asked)).or_default();
            let holds_it = holders.last().is_some_and(|holder| holder.index == change.index);
            let meets_itself = change.operation == (Operation::Replace { create_first: true }) && change.is_renamed();
            // One Service may have a port for both TCP and UDP.
            let asks_again = askers.last().is_some_and(|(asker, _)| asker.index == change.index);
            if (!holds_it || meets_itself) && !asks_again {
                askers.push((change, asked));
            }
        }
    }
    let mut found: Vec<_> = parties
        .values()
        .flat_map(|parties| {
            parties.askers.iter().filter_map(|(asker, asked)| Some((asker.index, problem(asker, asked, parties)?)))
        })
        .collect();
    found.sort_by_cached_key(|(at, problem)| (*at, problem.path.to_string()));
    found
}

fn problem(asker: &DiffedChange, asked: &Allocation, parties: &Parties) -> Option<Problem> {
    let is_same_object = |other: &DiffedChange| other.index != asker.index && other.name() == asker.name();
    let holder = parties.holders.iter().find(|holder| !is_same_object(holder));
    let rival = || parties.askers.iter().find(|(other, _)| other.index != asker.index && !is_same_object(other));
    let (clause, doubt) = match holder {
        Some(holder) if holder.index == asker.index => {
            ("the old object still has while the new one is created".into(), None)
        }
        Some(holder) if keeps(holder, asked) => {
            let doubt = holder.provider_facts.retry.map(|_| Doubt::Possible);
            (format!("{} already has", holder.label()), doubt)
        }
        Some(holder) => {
            (format!("{} releases in this same apply, possibly too late", holder.label()), Some(Doubt::Possible))
        }
        None => (format!("{} also asks for", rival()?.0.label()), Some(Doubt::OneOfSeveral)),
    };
    let description = format!("is {}, which {clause}", code(asked.value));
    Some(Problem::new(ProblemKind::Invalid, asked.path.clone(), description, asked.fix).doubted(doubt))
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
