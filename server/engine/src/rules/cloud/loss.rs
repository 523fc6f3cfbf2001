//! Writes the findings for cloud resources that are deleted or replaced. Both cases share this code, so a delete is
//! never rated milder than a replacement.

use foldhash::HashSet;

use super::connection::Connections;
use super::referrers::{Referrer, referrers};
use super::successors::Successors;
use super::types::{self, Category, DeleteEffect};
use crate::kube::workload::Pods;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity, code};
use crate::rules::support::hcl;
use crate::rules::support::replacement;
use crate::rules::support::wording::singular_or_plural;
use crate::rules::{Context, RawFinding};

/// The labels by which a pod chooses a node pool.
const POOL_LABELS: [&str; 4] =
    ["eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool"];

/// For `cascading-delete`: clusters, and what holds other resources.
pub fn lost_containers(context: &Context<'_>) -> Vec<RawFinding> {
    findings(context, &lost(context, |category, _| is_container(category)))
}

/// For `data-loss`.
pub fn lost_data(context: &Context<'_>) -> Vec<RawFinding> {
    findings(context, &lost(context, |category, _| holds_data(category)))
}

/// For `forced-replacement`.
pub fn replaced(context: &Context<'_>) -> Vec<RawFinding> {
    other_losses(context, |change| change.operation != Operation::Delete)
}

/// For `object-deleted`.
pub fn deleted(context: &Context<'_>) -> Vec<RawFinding> {
    other_losses(context, |change| change.operation == Operation::Delete && change.resource.deposed.is_none())
}

fn is_container(category: Category) -> bool {
    matches!(category, Category::Cluster | Category::Project | Category::Network | Category::Zone)
}

fn holds_data(category: Category) -> bool {
    matches!(category, Category::Store | Category::Key)
}

fn lost<'a>(context: &Context<'a>, is_wanted: impl Fn(Category, &PredictedChange) -> bool) -> Vec<&'a PredictedChange> {
    let is_wanted =
        |change: &&PredictedChange| types::category_of(change).is_some_and(|category| is_wanted(category, change));
    context.acted_on().filter(is_wanted).filter(|change| types::is_lost(change)).collect()
}

fn other_losses(context: &Context<'_>, is_wanted: fn(&PredictedChange) -> bool) -> Vec<RawFinding> {
    let is_severe = |category| is_container(category) || holds_data(category);
    let mut rest =
        lost(context, |category, change| !is_severe(category) && category != Category::Negligible && is_wanted(change));
    if !rest.is_empty() {
        // The finding about a network or a bucket already names the resources that are deleted with it.
        let referrers = referrers(&lost(context, |category, _| is_severe(category)), context.changes);
        let covered = referrers.iter().flatten().filter(|referrer| referrer.is_deleted);
        let covered: HashSet<usize> = covered.map(|referrer| referrer.change.index).collect();
        rest.retain(|change| !covered.contains(&change.index));
    }
    findings(context, &rest)
}

fn findings(context: &Context<'_>, lost: &[&PredictedChange]) -> Vec<RawFinding> {
    if lost.is_empty() {
        return Vec::new();
    }
    let connections = Connections::of(&context.plan.configuration, context.changes);
    let successors = Successors::in_plan(context);
    let finding = |(change, referrers): (&&PredictedChange, Vec<Referrer<'_>>)| {
        let category = types::category_of(change)?;
        let mut loss = Loss::new(change, category);
        match category {
            Category::Cluster => loss.add_cluster_objects(&connections),
            Category::Nodes => loss.add_pinned_pods(context),
            _ => {}
        }
        if category != Category::Setting {
            loss.add_referrers(&referrers);
        }
        Some(loss.finding(successors.of(change)))
    };
    lost.iter().zip(referrers(lost, context.changes)).filter_map(finding).collect()
}

/// Builds the finding for one lost resource.
struct Loss<'a> {
    change: &'a PredictedChange,
    category: Category,
    severity: Severity,
    is_protected: bool,
    sentences: Vec<String>,
    /// The labels of the other objects that the sentences name.
    names: Vec<String>,
}

impl<'a> Loss<'a> {
    fn new(change: &'a PredictedChange, category: Category) -> Self {
        let conditions: Vec<_> = types::conditions(change).collect();
        let with = |effect| conditions.iter().filter(move |condition| condition.effect == effect);
        let (protection, is_mitigated) =
            (with(DeleteEffect::Blocks).next(), with(DeleteEffect::Mitigates).next().is_some());
        let severity = match category {
            Category::Setting => Severity::Note,
            _ if (is_container(category) || holds_data(category)) && !is_mitigated => Severity::Danger,
            _ => Severity::Warning,
        };
        let how = match change.operation {
            Operation::Delete => "permanently deleted",
            Operation::Replace { create_first: true } => "replaced by a new one",
            _ => "deleted and then created again",
        };
        let label = change.label();
        let mut sentences =
            vec![match (protection, consequence(category, change.operation).filter(|_| !is_mitigated)) {
                (Some(_), _) => format!("{label} would be {how}, but its deletion protection stops the apply."),
                (None, Some(consequence)) => format!("{label} is {how}, and {consequence}."),
                (None, None) => format!("{label} is {how}."),
            }];
        if change.operation != Operation::Delete {
            sentences.push(replacement::cause(change).0);
        }
        if let Some(protection) = protection {
            let setting = code(format!("{} = {}", protection.attribute, protection.value));
            let otherwise = consequence(category, change.operation).filter(|_| !is_mitigated);
            let otherwise =
                otherwise.map_or(String::new(), |consequence| format!(" Once the protection is off, {consequence}."));
            sentences.push(format!(
                "The state has {setting}, and turning the protection off in the same apply is too late.{otherwise}"
            ));
        }
        let relevant = with(if is_mitigated { DeleteEffect::Mitigates } else { DeleteEffect::Informs })
            .filter(|_| category != Category::Identity);
        sentences.extend(relevant.map(|condition| condition.sentence.to_owned()));
        match (category, change.operation) {
            (Category::Other, _) => {
                sentences.push("It is not a Kubernetes object, so the plan does not tell what is lost with it.".into())
            }
            (Category::Nodes, Operation::Replace { create_first: false }) => {
                sentences.push("Pods that fit no other pool stay pending until the new nodes are ready.".into());
            }
            _ => {}
        }
        Loss { change, category, severity, is_protected: protection.is_some(), sentences, names: Vec::new() }
    }

    /// Adds a sentence about the objects, if there are any. `sentence` gets their names as a list, and their number.
    fn add_sentence_about<'s>(
        &mut self,
        objects: impl IntoIterator<Item = &'s PredictedChange>,
        sentence: impl FnOnce(String, usize) -> String,
    ) {
        let labels: Vec<String> = objects.into_iter().map(|change| change.label()).collect();
        if !labels.is_empty() {
            self.sentences.push(sentence(listed(labels.iter().cloned()), labels.len()));
            self.names.extend(labels);
        }
    }

    fn add_cluster_objects(&mut self, connections: &Connections<'_>) {
        let in_cluster = connections.objects_in(self.change);
        let is_meant_to_stay = |object: &&PredictedChange| !object.loses_old() && object.route != Route::Patch;
        let mut kept: Vec<&PredictedChange> = in_cluster.objects.into_iter().filter(is_meant_to_stay).collect();
        let is_claim = |object: &PredictedChange| object.is("", "PersistentVolumeClaim");
        kept.sort_by_key(|object| {
            (!is_claim(object), object.route != Route::HelmRelease, Pods::of(object.before()).is_none())
        });
        let has_claims = kept.first().is_some_and(|first| is_claim(first));
        self.add_sentence_about(kept, |objects, _| match in_cluster.is_certain {
            true => format!("The plan intends to keep {objects}, but nothing in the cluster survives."),
            false => {
                format!(
                    "The plan does not say which cluster its objects are in, so {objects} may be deleted with this \
                     cluster."
                )
            }
        });
        if has_claims {
            self.sentences.push("A claim that is created again does not get the old one's data.".into());
        }
    }

    fn add_pinned_pods(&mut self, context: &Context<'_>) {
        let pool = self.change.before();
        let name = ["node_group_name", "name"].into_iter().find_map(|attribute| pool.get(attribute).as_str());
        let labels = ["labels", "node_labels", "node_config.labels"].map(|attribute| types::attribute(pool, attribute));
        let is_of_pool = |(key, value): (&str, &crate::value::Value)| {
            value.as_str().is_some_and(|value| {
                POOL_LABELS.contains(&key) && Some(value) == name
                    || labels.iter().any(|labels| labels.get(key).as_str() == Some(value))
            })
        };
        let is_pinned = |workload: &&PredictedChange| {
            Pods::of(workload.after()).is_some_and(|pods| pods.spec().get("nodeSelector").entries().any(is_of_pool))
        };
        self.add_sentence_about(context.changes.iter().filter(is_pinned), |workloads, _| {
            format!("The pods of {workloads} select these nodes.")
        });
    }

    fn add_referrers(&mut self, referrers: &[Referrer<'_>]) {
        let those = |is_deleted: bool| {
            referrers.iter().filter(move |referrer| referrer.is_deleted == is_deleted).map(|referrer| referrer.change)
        };
        let mut staying: Vec<&PredictedChange> = those(false).collect();
        staying.sort_by_key(|referrer| referrer.route == Route::Other);
        self.add_sentence_about(staying, |names, count| {
            format!("{names} still {} to this resource.", singular_or_plural(count, "refers", "refer"))
        });
        self.add_sentence_about(those(true), |names, count| {
            format!("{names} {} deleted along with this resource.", singular_or_plural(count, "is", "are"))
        });
    }

    fn finding(self, successor: Option<&PredictedChange>) -> RawFinding {
        let change = self.change;
        let is_deleted = change.operation == Operation::Delete;
        let is_instance = change.resource.address.contains('[');
        let undo = match is_deleted {
            true if successor.is_some() => "If only the resource's address changes, add a `moved` block.",
            true if is_instance => {
                "To stop managing this instance without deleting it, run `terraform state rm` on its address before the apply."
            }
            true => "To stop managing the resource without deleting it, use a `removed` block with `destroy = false`.",
            false => replacement::cause(change).1,
        };
        let otherwise = match self.category {
            _ if self.is_protected => "To go ahead with this plan, first turn the protection off in a separate apply.",
            Category::Store => "To go ahead with this plan, first back up the data and move whatever uses it.",
            Category::Key => "To go ahead with this plan, first encrypt the data with another key.",
            Category::Cluster => {
                "To go ahead with this plan, first create a new cluster beside this one, and move the workloads and \
                 their data."
            }
            Category::Nodes => {
                "To go ahead with this plan, first add a new pool and drain the old one. Remove the old pool in a \
                 later apply."
            }
            _ => "To go ahead with this plan, first check that nothing relies on the resource.",
        };
        let remedy = match self.severity {
            Severity::Note => "Nothing, if that is intended.".to_owned(),
            _ => format!("{undo} {otherwise}"),
        };
        let finding = RawFinding::new(change, self.sentences.join(" "), remedy).severity(self.severity);
        // The names go into the id, so an acknowledgement covers the loss of these objects and no others.
        let finding =
            if is_container(self.category) || holds_data(self.category) { finding.naming(self.names) } else { finding };
        if let Some(successor) = successor.filter(|_| self.severity > Severity::Note) {
            return finding.snippet(hcl::moved(&change.resource.address, &successor.resource.address));
        }
        let can_be_forgotten = is_deleted && !is_instance && change.resource.deposed.is_none();
        match can_be_forgotten && self.severity == Severity::Danger {
            true => finding.snippet(hcl::removed(&change.resource)),
            false => finding.at(change.forcing_paths.first().cloned().unwrap_or_default()),
        }
    }
}

fn consequence(category: Category, operation: Operation) -> Option<&'static str> {
    Some(match category {
        Category::Cluster => "every object in the cluster is deleted with it",
        Category::Store => "its data is lost",
        Category::Key => "anything encrypted or signed with the key can no longer be used",
        Category::Project => "everything in it is deleted too",
        Category::Network => "everything attached to it must be removed too",
        Category::Zone if operation == Operation::Delete => "its DNS names stop resolving",
        Category::Zone => "its records are deleted and its name servers can change",
        Category::Nodes => "the pods on its nodes are evicted",
        Category::Machines => "everything that runs on it stops",
        Category::Traffic if operation == Operation::Delete => "the traffic that relies on it stops",
        Category::Traffic => "the traffic that relies on it can be interrupted",
        Category::Address => "its IP address is released",
        Category::Identity => "whatever authenticates as this identity can lose its access",
        Category::Other | Category::Setting | Category::Negligible => return None,
    })
}
