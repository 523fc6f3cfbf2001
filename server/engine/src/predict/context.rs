//! What else in the plan, and in the team's configuration, bears on how a change ends.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::custom_resource;
use crate::config::Config;
use crate::kube::schema::is_system_namespace;
use crate::kube::workload::Pods;
use crate::objects::Subject;
use crate::plan::Operation;
use crate::report::Route;

pub struct Surroundings<'a> {
    pub config: &'a Config,
    pub definitions: custom_resource::Definitions<'a>,
    pub storage_classes: Vec<&'a Subject>,
    subjects: &'a [Subject],
    /// By cluster and name.
    new_namespaces: HashSet<(Option<&'a str>, Option<&'a str>)>,
    signs_of_binding: OnceCell<HashSet<Placed<'a>>>,
}

impl<'a> Surroundings<'a> {
    pub fn of(subjects: &'a [Subject], config: &'a Config) -> Self {
        let is_class =
            |subject: &&Subject| subject.is("storage.k8s.io", "StorageClass") && subject.route != Route::Patch;
        let namespaces = subjects.iter().filter(|it| it.is("", "Namespace") && it.operation == Operation::Create);
        // `kubectl_manifest` also "creates" a namespace that is there.
        let may_exist = |it: &Subject| {
            it.name().name.as_deref().is_none_or(is_system_namespace) || it.setting("apply_only").is_true()
        };
        let namespaces = namespaces.filter(|it| !may_exist(it));
        Surroundings {
            config,
            definitions: custom_resource::Definitions::of(subjects),
            storage_classes: subjects.iter().filter(is_class).collect(),
            subjects,
            new_namespaces: namespaces.map(|it| (it.name().cluster.as_deref(), it.name().name.as_deref())).collect(),
            signs_of_binding: OnceCell::new(),
        }
    }

    /// Whether no object of its name can exist yet.
    pub fn is_certainly_new(&self, subject: &Subject) -> bool {
        let name = subject.name();
        subject.was_deleted_outside
            || self.new_namespaces.contains(&(name.cluster.as_deref(), name.namespace.as_deref()))
    }

    /// Whether a claim has had a pod that mounts it, or a volume of its class.
    pub fn is_bound(&self, claim: &Subject) -> bool {
        let (cluster, namespace) = (claim.name().cluster.as_deref(), claim.name().namespace.as_deref());
        let class = claim.before().at("spec.storageClassName").as_str();
        let signs = self.signs_of_binding.get_or_init(|| self.subjects.iter().flat_map(signs_of_binding).collect());
        claim.name().name.as_deref().is_some_and(|name| signs.contains(&(cluster, namespace, name)))
            || class.is_some_and(|class| signs.contains(&(cluster, None, class)))
    }
}

/// A cluster, a namespace and a name.
type Placed<'a> = (Option<&'a str>, Option<&'a str>, &'a str);

/// The claims that a workload mounts, or the class of a volume, before the apply.
fn signs_of_binding(subject: &Subject) -> impl Iterator<Item = Placed<'_>> {
    let volumes = Pods::of(subject.before()).into_iter().flat_map(|pods| pods.spec().get("volumes").items());
    let claims = volumes.map(|volume| volume.at("persistentVolumeClaim.claimName"));
    let class = subject.is("", "PersistentVolume").then(|| subject.before().at("spec.storageClassName"));
    let (cluster, namespace) = (subject.name().cluster.as_deref(), subject.name().namespace.as_deref());
    claims.chain(class).filter_map(move |name| Some((cluster, namespace, name.as_str()?)))
}
