//! Finds by reading whether a write can start at all: the cluster serves the kind, has the namespace, and the name is free.

use super::LiveCluster;
use crate::diff::DiffedChange;
use crate::evidence::cluster::{Api, Detail, Filter};
use crate::kube::quantity::Quantity;
use crate::kube::schema;
use crate::objects::{Doubt, Lookup, Problem, ProblemKind, UNKNOWN_NAMESPACE};
use crate::plan::Operation;
use crate::predict::Prediction;
use crate::report::{Basis, Path, Route, code, joined};
use crate::value::Value;

const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

pub enum Namespace {
    /// Also for a cluster-scoped object, and where the namespace cannot be read.
    Existing,
    /// The apply creates it.
    New,
    /// With the problem, unless the object's Helm release reports it.
    Unusable(Option<Problem>),
}

fn problem(kind: ProblemKind, dotted: &str, description: impl std::fmt::Display, fix: &str) -> Problem {
    Problem::new(kind, Path::dotted(dotted), description, fix).resting_on(Basis::Cluster)
}

/// Doubts the problem if a change that the plan does not show may remove its cause.
fn unless_provided_by(other: Option<&DiffedChange>, mut problem: Problem) -> Problem {
    if let Some(other) = other {
        problem.description += &format!(". However, {} may add it in this apply", other.label());
        problem.doubt = Some(Doubt::Possible);
    }
    problem
}

/// Also reads the CRD, which the prediction for a custom resource then uses.
pub fn is_built_in_or_defined(cluster: &LiveCluster, api: &Api) -> bool {
    let name = format!("{}.{}", api.plural, api.group());
    schema::is_namespaced(api.group(), &api.kind).is_some()
        || cluster.view.get(CRD, "", &name, Detail::Whole).found().is_some()
}

/// The cluster does not serve the object's kind in the object's version.
pub fn unserved(cluster: &LiveCluster, change: &DiffedChange, prediction: &mut Prediction) {
    let (group, kind, plan) = (change.group(), change.kind(), &cluster.same_plan);
    let defines_it = |crd: &&DiffedChange| {
        let is_or_may_be = |dotted, text| crd.after().at(dotted).as_str().is_none_or(|own| own == text);
        crd.new.is_some() && is_or_may_be("spec.group", group) && is_or_may_be("spec.names.kind", kind)
    };
    let installs_it =
        |release: &DiffedChange| release.provider_facts.installed_kinds.iter().any(|it| it.0 == group && it.1 == kind);
    let crd = plan.of_kind(CRD.1).find(defines_it);
    let is_in_own_release =
        crd.is_some_and(|crd| change.route == Route::Helm && crd.resource.address == change.resource.address);
    if crd.is_some() && !is_in_own_release || plan.releases().any(installs_it) {
        return cluster.note_untried(change, "this plan adds the kind");
    }
    if change.name().group.is_none() || cluster.view.cluster.unlisted_groups.iter().any(|unlisted| unlisted == group) {
        return cluster.note_untried(change, "the API server cannot list the kinds of the group");
    }
    if prediction
        .problems
        .iter()
        .any(|it| it.is_refusal() && (it.path.is_within("apiVersion") || it.path.is_within("kind")))
    {
        return;
    }
    let served = cluster.view.cluster.apis.iter().filter(|api| api.kind == kind && api.group() == group);
    let fix = match joined(served.map(|api| code(&api.api_version)).collect(), "or") {
        _ if is_in_own_release => {
            "Helm looks up every kind before it creates the chart's CRD. Move the CRD to the chart's \
            `crds/` folder, or apply it first."
                .into()
        }
        versions if versions.is_empty() => "Install the CRD of this kind first, or correct the kind.".into(),
        versions => format!("Use {versions}."),
    };
    let description =
        format!("is {}, in which the cluster has no kind {}", code(change.after().get("apiVersion")), code(kind));
    // An operator or a hook may create its own CRDs once it runs.
    let may_install = |release: &&DiffedChange| {
        let is_own = release.resource.address == change.resource.address;
        release.new.is_some() && !is_own && plan.is_applied_after(change, release)
    };
    let installer = plan.unseen.or_else(|| plan.releases().find(may_install)).filter(|_| group.contains('.'));
    prediction.problems.retain(|problem| !problem.path.is_within("apiVersion"));
    prediction
        .problems
        .push(unless_provided_by(installer, problem(ProblemKind::Invalid, "apiVersion", description, &fix)));
}

pub fn namespace(cluster: &LiveCluster, change: &DiffedChange, name: Option<&str>) -> Namespace {
    let Some(name) = name else { return Namespace::Existing };
    if name == UNKNOWN_NAMESPACE {
        return Namespace::New;
    }
    let plan = &cluster.same_plan;
    let is_own =
        |release: &DiffedChange| release.provider_facts.release.as_ref().is_some_and(|it| it.namespace == name);
    let by_helm = plan.releases().any(|it| is_own(it) && it.new.is_some() && it.setting("create_namespace").is_true());
    // Helm stores the release in its namespace before it creates the chart's objects.
    let by_own_chart =
        |namespace: &DiffedChange| is_own(change) && namespace.resource.address == change.resource.address;
    let mut planned =
        plan.of_kind("Namespace").filter(|it| it.new.is_some() && it.route != Route::Patch && !by_own_chart(it));
    let planned = planned.find(|it| it.name().name.as_deref().is_none_or(|own| own == name));
    let is_replaced =
        planned.is_some_and(|it| it.name().name.is_some() && it.old.is_some() && it.operation != Operation::Update);
    let refusal = |description: String, fix| problem(ProblemKind::Admission, "metadata.namespace", description, fix);
    let unusable = |problem| Namespace::Unusable((change.route != Route::Helm || !is_own(change)).then_some(problem));
    match cluster.view.get(("", "Namespace"), "", name, Detail::Whole) {
        _ if is_replaced => Namespace::New,
        Lookup::Found(live)
            if live.at("status.phase").as_str() == Some("Terminating") && change.operation != Operation::Update =>
        {
            let description = format!("is {}, which is being deleted and takes no new objects", code(name));
            unusable(refusal(description, "Wait until the namespace is gone, and create it again."))
        }
        Lookup::Found(_) => Namespace::Existing,
        _ if by_helm || planned.is_some_and(|it| it.operation != Operation::Update) => Namespace::New,
        Lookup::Unknown => Namespace::Existing,
        Lookup::Absent => {
            let fix = match change.route {
                Route::HelmRelease => "Set `create_namespace = true`, or add the namespace to this plan.",
                _ => "Add the namespace to this plan, or correct the name.",
            };
            let description = format!("is {}, and the cluster has no such namespace", code(name));
            let other = plan.unseen.filter(|other| other.resource.address != change.resource.address);
            unusable(unless_provided_by(other, refusal(description, fix)))
        }
    }
}

/// A create needs a free name, and a patch needs its object.
pub fn of_name(cluster: &LiveCluster, change: &DiffedChange, live: Lookup) -> Option<Problem> {
    if change.route == Route::Patch {
        let name = change.name();
        let is_created = cluster.same_plan.creates(change.kind(), name.namespace.as_deref(), name.name.as_deref()?);
        let missing = problem(
            ProblemKind::Invalid,
            "",
            "does not exist in the cluster",
            "Correct the name, or create the object first.",
        );
        let is_missing = live.is_absent() && !is_created && change.resource.operation != Operation::Delete;
        return is_missing.then(|| unless_provided_by(cluster.same_plan.unseen, missing));
    }
    let live = live.found().filter(|_| change.operation == Operation::Create || change.is_renamed())?;
    let annotation = |key| live.at("metadata.annotations").get(key).as_str();
    let owner = annotation("meta.helm.sh/release-name").zip(annotation("meta.helm.sh/release-namespace"));
    let of_release =
        owner.map(|(name, namespace)| format!(", as part of the Helm release {}", code(format!("{namespace}/{name}"))));
    let mut description = format!("It already exists in the cluster{}.", of_release.unwrap_or_default());
    let fix = match (change.route, &change.provider_facts.release) {
        (Route::Kubectl, _) => return None,
        (Route::Helm, Some(release)) => {
            let is_labelled = live.at("metadata.labels").get("app.kubernetes.io/managed-by").as_str() == Some("Helm");
            if release.takes_ownership || is_labelled && owner == Some((&release.name, &release.namespace)) {
                return None;
            }
            description += " Helm adopts an object only if the object has the release's label and annotations.";
            "Leave the object out of the chart, give it another name, or set `take_ownership = true`."
        }
        _ => "Give the object another name. To manage the existing object here, add this `import` block.",
    };
    let removes_it = |release: &&DiffedChange| {
        let own = release.old.as_ref().map(|old| &old.name);
        release.lacks_manifest && own.and_then(|own| own.name.as_deref().zip(own.namespace.as_deref())) == owner
    };
    let is_removed = owner.is_some() && cluster.same_plan.releases().any(|release| removes_it(&release));
    let is_going = is_removed || !live.at("metadata.deletionTimestamp").is_null();
    description.extend(is_going.then_some(" The create succeeds if that object is deleted in time."));
    Some(problem(ProblemKind::Exists, "", description, fix).doubted(is_going.then_some(Doubt::Possible)))
}

/// An install needs its namespace, and a name that no other release has.
pub fn of_release(cluster: &LiveCluster, release: &DiffedChange) -> Option<Problem> {
    let is_install = release.new.is_some() && (release.operation == Operation::Create || release.is_renamed());
    let own = release.provider_facts.release.as_ref().filter(|_| is_install)?;
    match namespace(cluster, release, Some(&own.namespace)) {
        Namespace::Unusable(problem) => {
            return problem.map(|problem| Problem { path: Path::dotted("namespace"), ..problem });
        }
        Namespace::New => return None,
        Namespace::Existing => {}
    }
    let filter = Filter::Labels(format!("owner=helm,name={}", own.name));
    let revisions = cluster.view.list(("", "Secret"), Some(&own.namespace), Detail::Metadata, filter)?;
    let label = |secret: &Value, key| secret.at("metadata.labels").get(key).scalar_text().unwrap_or_default();
    let status = label(revisions.iter().max_by_key(|secret| label(secret, "version").parse::<u32>().ok())?, "status");
    let may_replace = release.setting("replace").is_true() && matches!(status.as_str(), "failed" | "uninstalled");
    let description = format!("The namespace already has a release of this name, in the state {}.", code(&status));
    let fix = "Give the release another name. To manage the existing release here, add this `import` block.";
    (!may_replace && !release.setting("upgrade_install").is_true())
        .then(|| problem(ProblemKind::Exists, "", description, fix))
}

/// A write to such an object succeeds, and does not stop the delete.
pub fn being_deleted(live: &Value) -> Option<Problem> {
    let description = "is being deleted in the cluster, and disappears as soon as its finalizers are done";
    let fix = "Wait until the object is gone, and plan again.";
    (!live.at("metadata.deletionTimestamp").is_null()).then(|| problem(ProblemKind::Lost, "", description, fix))
}

/// Helm stores each revision in a Secret of its own, which a quota counts.
pub fn of_revision(cluster: &LiveCluster, release: &DiffedChange) -> Option<Problem> {
    let is_pruned = release.operation == Operation::Update && release.setting("max_history").as_i64() > Some(0);
    let adds_secret = matches!(release.operation, Operation::Create | Operation::Update) && !is_pruned;
    let (own, plan) = (release.provider_facts.release.as_ref().filter(|_| adds_secret)?, &cluster.same_plan);
    let quotas = cluster.view.list(("", "ResourceQuota"), Some(&own.namespace), Detail::Whole, Filter::None)?;
    let is_full = |quota: &Value, name| {
        let [used, hard] = ["status.used", "spec.hard"].map(|part| Quantity::of(quota.at(part).get(name)));
        used.zip(hard).is_some_and(|(used, hard)| used >= hard)
    };
    let full = quotas.iter().find(|quota| is_full(quota, "secrets") || is_full(quota, "count/secrets"))?;
    if plan.in_namespace("ResourceQuota", &own.namespace).next().is_some() {
        return None;
    }
    let description = format!(
        "has no room under the quota {} for the Secret in which Helm stores the new revision",
        code(full.at("metadata.name"))
    );
    let fix = "Raise the quota first, or set `max_history` so that Helm deletes old revisions.";
    // The provider's `helm_driver` can name another store.
    Some(problem(ProblemKind::Admission, "namespace", description, fix).doubted(Some(Doubt::Possible)))
}
