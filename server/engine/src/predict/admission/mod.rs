//! Makes the requests that an admission policy sees for each change. `object` models their objects, and `planned_policies`
//! runs the policies that the plan itself holds.

mod object;
pub mod planned_policies;

use foldhash::HashMap;

use super::certainty::is_partial_manifest;
use crate::diff::DiffedChange;
use crate::evidence::cluster::Detail;
use crate::expression::{Meter, Seen};
use crate::kube::schema;
use crate::kube::workload::template_path;
use crate::objects::{Clusters, CrdIndex, ObjectState};
use crate::plan::Operation as Planned;
use crate::policy::{Bound, Objection, Operation, Outcome, Request, Target};
use crate::report::{Path, Route};
use crate::secrets::Redactor;
use crate::value::Value;

type Alias<'a> = Option<&'a str>;

pub struct Admission<'a> {
    namespaces: HashMap<(Alias<'a>, &'a str), &'a DiffedChange>,
    /// By the group and the kind that each defines.
    definitions: HashMap<(Alias<'a>, &'a str, &'a str), &'a Value>,
    clusters: &'a Clusters<'a>,
    redactor: &'a Redactor,
    pub meter: Meter,
}

/// A request in one state of its namespace. There are two if the plan relabels the namespace, because the apply may send
/// the request before or after that.
pub struct Occasion {
    pub request: Request,
    /// Whether the namespace is like this before the apply, and whether it is after the apply.
    pub holds: [bool; 2],
}

/// One of the requests that a change leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Own(Operation),
    /// The workload's controller creates a pod.
    Pod,
}

impl Step {
    pub fn all_of(change: &DiffedChange) -> Vec<Step> {
        let mut steps = match change.operation {
            _ if change.name().kind.is_none() => return Vec::new(),
            _ if change.route == Route::Patch => return vec![Step::Own(Operation::Update)],
            Planned::Create => vec![Step::Own(Operation::Create)],
            Planned::Update => vec![Step::Own(Operation::Update)],
            Planned::Delete => return vec![Step::Own(Operation::Delete)],
            Planned::Replace { .. } | Planned::Readdress => {
                vec![Step::Own(Operation::Delete), Step::Own(Operation::Create)]
            }
            _ => return Vec::new(),
        };
        let starts_pods = change.operation != Planned::Update
            || template_path(change.kind()).is_some_and(|path| change.changes(path));
        steps.extend((starts_pods && Step::has_pods(change)).then_some(Step::Pod));
        steps
    }

    /// Whether the apply writes an object of which not even the kind is known, so that no request can be made.
    pub fn are_unknown(change: &DiffedChange) -> bool {
        matches!(change.route, Route::Kubectl | Route::Manifest) && change.name().kind.is_none() && change.is_acted_on()
    }

    fn has_pods(change: &DiffedChange) -> bool {
        template_path(change.kind()).is_some_and(|path| !path.is_empty())
            && schema::is_namespaced(change.group(), change.kind()).is_some()
    }

    /// Where the change's own object has the cause of an objection.
    pub fn path(self, change: &DiffedChange, objection: &Objection) -> Path {
        let template = template_path(change.kind()).filter(|_| self == Step::Pod).map(Path::dotted).unwrap_or_default();
        Path([template.0, objection.path().0].concat())
    }
}

impl<'a> Admission<'a> {
    pub fn new(
        changes: impl ExactSizeIterator<Item = &'a DiffedChange>,
        clusters: &'a Clusters<'a>,
        redactor: &'a Redactor,
    ) -> Self {
        let meter = Meter::for_objects(changes.len());
        let mut admission =
            Admission { namespaces: HashMap::default(), definitions: HashMap::default(), clusters, redactor, meter };
        for change in changes.filter(|change| change.route != Route::Patch) {
            let (alias, body) = (change.name().cluster.as_deref(), &change.latest().body);
            if change.is("", "Namespace") {
                admission.namespaces.extend(change.name().name.as_deref().map(|name| ((alias, name), change)));
            } else if change.kind() == "CustomResourceDefinition" {
                let names = body.at("spec.group").as_str().zip(body.at("spec.names.kind").as_str());
                admission.definitions.extend(names.map(|(group, kind)| ((alias, group, kind), body)));
            }
        }
        admission
    }

    /// Those of the policies that may cover the step. A policy that covers a workload need not also judge its pods.
    pub fn covering<'p, Item: AsRef<Bound>>(
        &self,
        policies: &'p [Item],
        change: &DiffedChange,
        step: Step,
    ) -> Vec<&'p Item> {
        let Some(target) = self.target(change, step) else { return Vec::new() };
        let of_workload = (step == Step::Pod).then(|| self.target(change, Step::Own(Operation::Create))).flatten();
        let covers =
            |bound: &Bound| bound.may_cover(&target) && !of_workload.as_ref().is_some_and(|it| bound.may_cover(it));
        policies.iter().filter(|item| covers(item.as_ref())).collect()
    }

    pub fn requests(&self, change: &DiffedChange, step: Step) -> Vec<Occasion> {
        let schema = self.definition(change).and_then(|crd| CrdIndex::schema_of(crd, &change.latest().body));
        let (object, old_object) = match step {
            Step::Own(Operation::Create) => (object::created(change, schema), Value::Null),
            Step::Own(Operation::Update) => object::updated(change, schema),
            Step::Own(Operation::Delete) => (Value::Null, object::live(change, schema)),
            Step::Pod => (object::pod_of(change, &object::created(change, None)), Value::Null),
        };
        let state = if step == Step::Own(Operation::Delete) { change.old_state() } else { Some(change.latest()) };
        self.occasions(change, state, step, [object, old_object])
    }

    /// The requests that would create or update the object, or create its pod, as the object is before the apply.
    pub fn requests_for_old(&self, change: &DiffedChange, step: Step) -> Vec<Occasion> {
        let schema = self.definition(change).and_then(|crd| CrdIndex::schema_of(crd, change.before()));
        let live = object::live(change, schema);
        let objects = match step {
            Step::Pod => [object::pod_of(change, &live), Value::Null],
            Step::Own(Operation::Update) => [live.clone(), live],
            Step::Own(_) => [live, Value::Null],
        };
        self.occasions(change, change.old_state(), step, objects)
    }

    /// What a policy says of one of a change's requests. `kubeplan` is the value of that variable.
    pub fn judge(&self, bound: &Bound, change: &DiffedChange, request: &Request, kubeplan: &Value) -> Vec<Objection> {
        let mut objections = bound.judge(request, kubeplan, &self.meter);
        let rests_on_absence =
            |it: &&mut Objection| it.outcome == Outcome::Violated && it.reads.iter().any(|it| it.seen == Seen::Absent);
        for objection in objections.iter_mut().filter(rests_on_absence).filter(|_| is_partial_manifest(change)) {
            objection.outcome = Outcome::Undecided("the YAML holds only a part of an object".into());
        }
        objections
    }

    /// The Namespace of a change, if the apply alters its labels or annotations.
    pub fn relabelled_namespace(&self, change: &DiffedChange, name: &str) -> Option<&'a DiffedChange> {
        let namespace = *self.namespaces.get(&(change.name().cluster.as_deref(), name))?;
        let differs = |field: &&str| namespace.before().at(field) != namespace.after().at(field);
        let has_both = !namespace.before().is_null() && !namespace.after().is_null();
        (has_both && ["metadata.labels", "metadata.annotations"].iter().any(differs)).then_some(namespace)
    }

    fn definition(&self, change: &DiffedChange) -> Option<&'a Value> {
        self.definitions.get(&(change.name().cluster.as_deref(), change.group(), change.kind())).copied()
    }

    fn target(&self, change: &DiffedChange, step: Step) -> Option<Target> {
        let (operation, group, kind, version) = match step {
            Step::Pod => (Operation::Create, "", "Pod", "v1"),
            Step::Own(operation) => {
                let api_version =
                    [change.after(), change.before()].into_iter().find_map(|it| it.get("apiVersion").as_str());
                (operation, change.group(), change.name().kind.as_deref()?, api_version?.rsplit('/').next()?)
            }
        };
        let (built_in, lower) = (schema::is_namespaced(group, kind), kind.to_lowercase());
        let definition = self.definition(change).filter(|_| built_in.is_none());
        let api = self.clusters.of(change).and_then(|view| view.api(group, kind));
        let forms =
            [format!("{lower}s"), format!("{lower}es"), format!("{}ies", lower.trim_end_matches('y')), lower.clone()];
        let plurals = match definition
            .and_then(|it| it.at("spec.names.plural").as_str())
            .or(api.map(|api| api.plural.as_str()))
        {
            Some(plural) => vec![plural.to_owned()],
            None if built_in.is_none() => forms.into(),
            None if kind == "Endpoints" => vec![lower],
            None => {
                vec![forms[lower.chars().next_back().and_then(|last| "sy".find(last)).map_or(0, |at| at + 1)].clone()]
            }
        };
        let is_namespaced = (built_in.or(api.map(|api| api.is_namespaced)))
            .or(definition.map(|it| it.at("spec.scope").as_str() != Some("Cluster")))
            .unwrap_or(change.name().namespace.is_some());
        Some(Target {
            operation,
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
            plurals,
            is_namespaced,
        })
    }

    fn occasions(
        &self,
        change: &DiffedChange,
        state: Option<&ObjectState>,
        step: Step,
        objects: [Value; 2],
    ) -> Vec<Occasion> {
        let Some((state, target)) = state.zip(self.target(change, step)) else { return Vec::new() };
        let of_release = change.provider_facts.release.as_ref().map(|release| release.namespace.as_str());
        let name = target.is_namespaced.then(|| state.name.namespace.as_deref().or(of_release).unwrap_or("default"));
        let occasion = |namespace: Option<&Value>, objects, holds| {
            let namespace = name.map(|name| object::namespace(name, namespace)).unwrap_or_default();
            Occasion { request: self.finished(change, target.clone(), objects, namespace), holds }
        };
        match name.and_then(|name| self.relabelled_namespace(change, name)) {
            Some(namespace) => vec![
                occasion(Some(namespace.before()), objects.clone(), [true, false]),
                occasion(Some(namespace.after()), objects, [false, true]),
            ],
            None => vec![occasion(name.and_then(|name| self.namespace(change, name)), objects, [true, true])],
        }
    }

    /// Puts the objects in their namespace, and hides their secrets from the policy.
    fn finished(
        &self,
        change: &DiffedChange,
        target: Target,
        mut objects: [Value; 2],
        mut namespace: Value,
    ) -> Request {
        self.redactor.mark_hidden("", &mut namespace);
        for object in objects.iter_mut().filter(|object| object.as_map().is_some()) {
            // A document that is sensitive as a whole still shows these.
            for shown in ["apiVersion", "kind", "metadata.name"] {
                object.at_mut(shown).into_iter().for_each(Value::unmark);
            }
            match target.is_namespaced {
                true => object.set("metadata.namespace", namespace.at("metadata.name").clone()),
                false => drop(object.get_mut("metadata").map(|metadata| metadata.take("namespace"))),
            }
            self.redactor.mark_hidden("", object);
        }
        let has_defaults =
            schema::is_namespaced(&target.group, &target.kind).is_some() || self.definition(change).is_some();
        let [object, old_object] = objects;
        Request::new(target, object, old_object, namespace, has_defaults)
    }

    fn namespace(&self, change: &DiffedChange, name: &str) -> Option<&Value> {
        let planned = self.namespaces.get(&(change.name().cluster.as_deref(), name)).map(|it| &it.latest().body);
        planned.or_else(|| self.clusters.of(change)?.get(("", "Namespace"), "", name, Detail::Whole).found())
    }
}

impl AsRef<Bound> for Bound {
    fn as_ref(&self) -> &Bound {
        self
    }
}
