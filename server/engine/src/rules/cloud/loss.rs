//! Resources outside Kubernetes that are deleted or replaced. One verdict serves both, so a delete is never milder.

use foldhash::HashSet;

use super::connection::Connections;
use super::referrers::{Referrer, referrers};
use super::types::{self, Bearing, Sort};
use crate::kube::workload::Pods;
use crate::objects::Subject;
use crate::plan::Operation;
use crate::report::{Route, Severity, code};
use crate::rules::loss::forced_replacement;
use crate::rules::support::hcl;
use crate::rules::support::wording::{agreeing, listed};
use crate::rules::{Context, Draft};

/// The labels by which a pod chooses a node pool.
const POOL_LABELS: [&str; 4] =
    ["eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool"];

/// For `cascading-delete`: clusters, and what holds other resources.
pub fn of_holders(context: &Context<'_>) -> Vec<Draft> {
    drafts(context, &lost(context, |sort, _| is_holder(sort)))
}

/// For `data-loss`.
pub fn of_data(context: &Context<'_>) -> Vec<Draft> {
    drafts(context, &lost(context, |sort, _| holds_data(sort)))
}

/// For `forced-replacement`.
pub fn replaced(context: &Context<'_>) -> Vec<Draft> {
    of_the_rest(context, |subject| subject.operation != Operation::Delete)
}

/// For `object-deleted`.
pub fn deleted(context: &Context<'_>) -> Vec<Draft> {
    of_the_rest(context, |subject| subject.operation == Operation::Delete && subject.resource.deposed.is_none())
}

fn is_holder(sort: Sort) -> bool {
    matches!(sort, Sort::Cluster | Sort::Project | Sort::Network | Sort::Zone)
}

fn holds_data(sort: Sort) -> bool {
    matches!(sort, Sort::Store | Sort::Key)
}

fn lost<'a>(context: &Context<'a>, is_meant: impl Fn(Sort, &Subject) -> bool) -> Vec<&'a Subject> {
    let is_meant = |subject: &&Subject| types::sort_of(subject).is_some_and(|sort| is_meant(sort, subject));
    context.changed().filter(is_meant).filter(|subject| types::is_lost(subject)).collect()
}

fn of_the_rest(context: &Context<'_>, is_meant: fn(&Subject) -> bool) -> Vec<Draft> {
    let is_grave = |sort| is_holder(sort) || holds_data(sort);
    let mut rest = lost(context, |sort, subject| !is_grave(sort) && sort != Sort::Trivia && is_meant(subject));
    if !rest.is_empty() {
        // The finding about a network or a bucket speaks for what is deleted with it.
        let referrers = referrers(&lost(context, |sort, _| is_grave(sort)), context.subjects);
        let told = referrers.iter().flatten().filter(|referrer| referrer.is_deleted);
        let told: HashSet<usize> = told.map(|referrer| referrer.subject.index).collect();
        rest.retain(|subject| !told.contains(&subject.index));
    }
    drafts(context, &rest)
}

fn drafts(context: &Context<'_>, lost: &[&Subject]) -> Vec<Draft> {
    if lost.is_empty() {
        return Vec::new();
    }
    let connections = Connections::of(&context.plan.configuration, context.subjects);
    let draft = |(subject, referrers): (&&Subject, Vec<Referrer<'_>>)| {
        let sort = types::sort_of(subject)?;
        let mut loss = Loss::new(subject, sort);
        match sort {
            Sort::Cluster => loss.add_residents(&connections),
            Sort::Nodes => loss.add_pinned_pods(context),
            _ => {}
        }
        if sort != Sort::Setting {
            loss.add_referrers(&referrers);
        }
        Some(loss.draft())
    };
    lost.iter().zip(referrers(lost, context.subjects)).filter_map(draft).collect()
}

/// A finding in the making.
struct Loss<'a> {
    subject: &'a Subject,
    sort: Sort,
    severity: Severity,
    is_protected: bool,
    sentences: Vec<String>,
    /// Of the other objects that the sentences name.
    names: Vec<String>,
}

impl<'a> Loss<'a> {
    fn new(subject: &'a Subject, sort: Sort) -> Self {
        let conditions: Vec<_> = types::conditions(subject).collect();
        let with = |bearing| conditions.iter().filter(move |condition| condition.bearing == bearing);
        let (protection, is_lowered) = (with(Bearing::Stops).next(), with(Bearing::Lowers).next().is_some());
        let severity = match sort {
            Sort::Setting => Severity::Note,
            _ if (is_holder(sort) || holds_data(sort)) && !is_lowered => Severity::Danger,
            _ => Severity::Warning,
        };
        let how = match subject.operation {
            Operation::Delete => "deleted for good",
            Operation::Replace { create_first: true } => "replaced by a new one",
            _ => "deleted and then created again",
        };
        let label = subject.label();
        let mut sentences = vec![match (protection, consequence(sort, subject.operation).filter(|_| !is_lowered)) {
            (Some(_), _) => format!("{label} is to be {how}, and its deletion protection stops the apply there."),
            (None, Some(consequence)) => format!("{label} is {how}, and {consequence}."),
            (None, None) => format!("{label} is {how}."),
        }];
        if subject.operation != Operation::Delete {
            sentences.push(forced_replacement::cause(subject).0);
        }
        if let Some(protection) = protection {
            let setting = code(format!("{} = {}", protection.attribute, protection.value));
            let otherwise = consequence(sort, subject.operation).filter(|_| !is_lowered);
            let otherwise = otherwise.map_or(String::new(), |consequence| format!(" Once that is off, {consequence}."));
            sentences.push(format!(
                "The state has {setting}, and turning it off in the same apply comes too late.{otherwise}"
            ));
        }
        let told = with(if is_lowered { Bearing::Lowers } else { Bearing::Remark }).filter(|_| sort != Sort::Identity);
        sentences.extend(told.map(|condition| condition.sentence.to_owned()));
        match (sort, subject.operation) {
            (Sort::Other, _) => {
                sentences.push("It is no Kubernetes object, so the plan does not tell what is lost with it.".into())
            }
            (Sort::Nodes, Operation::Replace { create_first: false }) => {
                sentences.push("Pods that fit no other pool stay pending until the new nodes are ready.".into());
            }
            _ => {}
        }
        Loss { subject, sort, severity, is_protected: protection.is_some(), sentences, names: Vec::new() }
    }

    /// Adds a sentence about the objects, if there are any. It gets their list, and how many they are.
    fn tell_of<'s>(
        &mut self,
        objects: impl IntoIterator<Item = &'s Subject>,
        sentence: impl FnOnce(String, usize) -> String,
    ) {
        let labels: Vec<String> = objects.into_iter().map(Subject::label).collect();
        if !labels.is_empty() {
            self.sentences.push(sentence(listed(labels.iter().cloned()), labels.len()));
            self.names.extend(labels);
        }
    }

    fn add_residents(&mut self, connections: &Connections<'_>) {
        let residents = connections.residents(self.subject);
        let is_meant_to_stay = |object: &&Subject| !object.loses_old() && object.route != Route::Patch;
        let mut kept: Vec<&Subject> = residents.objects.into_iter().filter(is_meant_to_stay).collect();
        let is_claim = |object: &Subject| object.is("", "PersistentVolumeClaim");
        kept.sort_by_key(|object| {
            (!is_claim(object), object.route != Route::HelmRelease, Pods::of(object.before()).is_none())
        });
        let has_claims = kept.first().is_some_and(|first| is_claim(first));
        self.tell_of(kept, |objects, _| match residents.is_certain {
            true => format!("The plan means to keep {objects}, which the cluster takes with it."),
            false => format!(
                "The plan does not say which cluster its objects are in, so the cluster may take {objects} with it."
            ),
        });
        if has_claims {
            self.sentences.push("A claim that is created again does not get the old one's data.".into());
        }
    }

    fn add_pinned_pods(&mut self, context: &Context<'_>) {
        let pool = self.subject.before();
        let name = ["node_group_name", "name"].into_iter().find_map(|attribute| pool.get(attribute).as_str());
        let labels = ["labels", "node_labels", "node_config.labels"].map(|attribute| types::attribute(pool, attribute));
        let is_of_pool = |(key, value): (&str, &crate::value::Value)| {
            value.as_str().is_some_and(|value| {
                POOL_LABELS.contains(&key) && Some(value) == name
                    || labels.iter().any(|labels| labels.get(key).as_str() == Some(value))
            })
        };
        let is_pinned = |workload: &&Subject| {
            Pods::of(workload.after()).is_some_and(|pods| pods.spec().get("nodeSelector").entries().any(is_of_pool))
        };
        self.tell_of(context.subjects.iter().filter(is_pinned), |workloads, _| {
            format!("The pods of {workloads} select these nodes.")
        });
    }

    fn add_referrers(&mut self, referrers: &[Referrer<'_>]) {
        let those = |is_deleted: bool| {
            referrers.iter().filter(move |referrer| referrer.is_deleted == is_deleted).map(|referrer| referrer.subject)
        };
        let mut staying: Vec<&Subject> = those(false).collect();
        staying.sort_by_key(|referrer| referrer.route == Route::Other);
        self.tell_of(staying, |names, count| format!("{names} still {} to it.", agreeing(count, "refers", "refer")));
        self.tell_of(those(true), |names, count| format!("{names} {} deleted with it.", agreeing(count, "is", "are")));
    }

    fn draft(self) -> Draft {
        let subject = self.subject;
        let is_deleted = subject.operation == Operation::Delete;
        let undo = match is_deleted {
            true => "To stop managing it without deleting it, use a `removed` block with `destroy = false`.",
            false => forced_replacement::cause(subject).1,
        };
        let otherwise = match self.sort {
            _ if self.is_protected => "If it is to go, turn the protection off in an apply of its own first.",
            Sort::Store => "If it is to go, back up its data first, and move what uses it.",
            Sort::Key => "If it is to go, encrypt its data with another key first.",
            Sort::Cluster => {
                "If it is to go, create the new cluster beside it, and move the workloads and their data first."
            }
            Sort::Nodes => {
                "If it is to go, add the new pool first, and drain the old one before a later apply removes it."
            }
            _ => "If it is to go, check that nothing relies on it.",
        };
        let remedy = match self.severity {
            Severity::Note => "Nothing, if that is intended.".to_owned(),
            _ => format!("{undo} {otherwise}"),
        };
        let draft = Draft::new(subject, self.sentences.join(" "), remedy).severity(self.severity);
        // Whoever accepts the loss of a cluster or of data accepts it for these objects, and not for more.
        let draft = if is_holder(self.sort) || holds_data(self.sort) { draft.naming(self.names) } else { draft };
        let can_be_forgotten =
            is_deleted && !subject.resource.address.contains('[') && subject.resource.deposed.is_none();
        match can_be_forgotten && self.severity == Severity::Danger {
            true => draft.snippet(hcl::removed(&subject.resource)),
            false => draft.at(subject.forcing.first().cloned().unwrap_or_default()),
        }
    }
}

fn consequence(sort: Sort, operation: Operation) -> Option<&'static str> {
    Some(match sort {
        Sort::Cluster => "every object in the cluster goes with it",
        Sort::Store => "its data is lost",
        Sort::Key => "what was encrypted or signed with it can no longer be used",
        Sort::Project => "everything in it goes with it",
        Sort::Network => "nothing that is attached to it can stay",
        Sort::Zone if operation == Operation::Delete => "its names stop resolving",
        Sort::Zone => "its records go with it, while its name servers can change",
        Sort::Nodes => "the pods on its nodes are evicted",
        Sort::Machines => "what runs on it stops",
        Sort::Traffic if operation == Operation::Delete => "the traffic that relies on it stops",
        Sort::Traffic => "the traffic that relies on it can be interrupted",
        Sort::Address => "its IP address is released",
        Sort::Identity => "whatever signs in as it can lose its access",
        Sort::Other | Sort::Setting | Sort::Trivia => return None,
    })
}
