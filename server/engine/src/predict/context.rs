//! Holds what a prediction needs beyond the change itself: the plan's other objects and the team's configuration.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::custom_resource::cel;
use crate::config::Config;
use crate::diff::DiffedChange;
use crate::kube::schema::is_system_namespace;
use crate::kube::workload::Pods;
use crate::objects::CrdIndex;
use crate::plan::Operation;
use crate::report::Route;

pub struct PlanContext<'a> {
    pub config: &'a Config,
    /// The compiled `x-kubernetes-validations` of the plan's CRDs.
    pub cel_rules: cel::Rules,
    crds: &'a CrdIndex,
    pub storage_classes: Vec<&'a DiffedChange>,
    changes: &'a [DiffedChange],
    /// By cluster and name.
    new_namespaces: HashSet<(Option<&'a str>, Option<&'a str>)>,
    signs_of_binding: OnceCell<HashSet<QualifiedName<'a>>>,
}

impl<'a> PlanContext<'a> {
    pub fn of(changes: &'a [DiffedChange], crds: &'a CrdIndex, config: &'a Config) -> Self {
        let is_class =
            |change: &&DiffedChange| change.is("storage.k8s.io", "StorageClass") && change.route != Route::Patch;
        let namespaces = changes.iter().filter(|it| it.is("", "Namespace") && it.operation == Operation::Create);
        // `kubectl_manifest` also plans a create for a namespace that already exists.
        let may_exist = |it: &DiffedChange| {
            it.name().name.as_deref().is_none_or(is_system_namespace) || it.setting("apply_only").is_true()
        };
        let namespaces = namespaces.filter(|it| !may_exist(it));
        PlanContext {
            config,
            cel_rules: cel::Rules::default(),
            crds,
            storage_classes: changes.iter().filter(is_class).collect(),
            changes,
            new_namespaces: namespaces.map(|it| (it.name().cluster.as_deref(), it.name().name.as_deref())).collect(),
            signs_of_binding: OnceCell::new(),
        }
    }

    /// The CRD that a custom resource's cluster has after the apply, if the plan holds that CRD.
    pub fn crd_of(&self, object: &DiffedChange) -> Option<&'a DiffedChange> {
        let applies = |crd: &&DiffedChange| crd.name().cluster == object.name().cluster && !crd.after().is_null();
        self.crds.defining(object, self.changes).find(applies).filter(|_| object.route != Route::Patch)
    }

    /// Whether the cluster certainly has no object of this name yet.
    pub fn is_certainly_new(&self, change: &DiffedChange) -> bool {
        let name = change.name();
        change.was_deleted_outside
            || self.new_namespaces.contains(&(name.cluster.as_deref(), name.namespace.as_deref()))
    }

    /// Whether a claim is probably bound: before the apply, a pod mounts it or a volume of its class exists.
    pub fn is_bound(&self, claim: &DiffedChange) -> bool {
        if let Some(live) = &claim.live {
            return live.at("status.phase").as_str() == Some("Bound");
        }
        let (cluster, namespace) = (claim.name().cluster.as_deref(), claim.name().namespace.as_deref());
        let class = claim.before().at("spec.storageClassName").as_str();
        let signs = self.signs_of_binding.get_or_init(|| self.changes.iter().flat_map(signs_of_binding).collect());
        claim.name().name.as_deref().is_some_and(|name| signs.contains(&(cluster, namespace, name)))
            || class.is_some_and(|class| signs.contains(&(cluster, None, class)))
    }
}

/// A cluster, a namespace and a name.
type QualifiedName<'a> = (Option<&'a str>, Option<&'a str>, &'a str);

/// The claims that a workload mounts, or the class of a volume, before the apply.
fn signs_of_binding(change: &DiffedChange) -> impl Iterator<Item = QualifiedName<'_>> {
    let volumes = Pods::of(change.before()).into_iter().flat_map(|pods| pods.spec().get("volumes").items());
    let claims = volumes.map(|volume| volume.at("persistentVolumeClaim.claimName"));
    let class = change.is("", "PersistentVolume").then(|| change.before().at("spec.storageClassName"));
    let (cluster, namespace) = (change.name().cluster.as_deref(), change.name().namespace.as_deref());
    claims.chain(class).filter_map(move |name| Some((cluster, namespace, name.as_str()?)))
}
