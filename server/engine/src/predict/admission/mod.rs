//! Makes the requests that an admission policy sees for each change. `object` models their objects, and `planned_policies`
//! runs the policies that the plan itself holds.

mod object;
pub mod planned_policies;

use foldhash::HashMap;

use crate::diff::DiffedChange;
use crate::evidence::cluster::Detail;
use crate::expression::Meter;
use crate::kube::schema;
use crate::kube::workload::template_path;
use crate::objects::{Clusters, CrdIndex, ObjectState, UNKNOWN_NAMESPACE};
use crate::plan::Operation as Planned;
use crate::policy::{Bound, Objection, Operation, Request, Target};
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

    pub fn request(&self, change: &DiffedChange, step: Step) -> Option<Request> {
        let schema = self.definition(change).and_then(|crd| CrdIndex::schema_of(crd, &change.latest().body));
        let (object, old_object) = match step {
            Step::Own(Operation::Create) => (object::created(change, schema), Value::Null),
            Step::Own(Operation::Update) => object::updated(change, schema),
            Step::Own(Operation::Delete) => (Value::Null, object::live(change, schema)),
            Step::Pod => (object::pod_of(change, &object::created(change, None)), Value::Null),
        };
        let state = if step == Step::Own(Operation::Delete) { change.old_state()? } else { change.latest() };
        Some(self.finished(change, state, self.target(change, step)?, [object, old_object]))
    }

    /// The request that would create the object, or its pod, as it is before the apply.
    pub fn request_for_old(&self, change: &DiffedChange, step: Step) -> Option<Request> {
        let schema = self.definition(change).and_then(|crd| CrdIndex::schema_of(crd, change.before()));
        let (state, live) = (change.old_state()?, object::live(change, schema));
        let (object, step) = if step == Step::Pod {
            (object::pod_of(change, &live), step)
        } else {
            (live, Step::Own(Operation::Create))
        };
        Some(self.finished(change, state, self.target(change, step)?, [object, Value::Null]))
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

    /// Puts the objects in their namespace, and hides their secrets from the policy.
    fn finished(&self, change: &DiffedChange, state: &ObjectState, target: Target, mut objects: [Value; 2]) -> Request {
        let of_release = change.provider_facts.release.as_ref().map(|release| release.namespace.as_str());
        let namespace =
            target.is_namespaced.then(|| state.name.namespace.as_deref().or(of_release).unwrap_or("default"));
        let mut namespace_object = namespace.map(|name| self.namespace(change, name)).unwrap_or_default();
        self.redactor.mark_hidden("", &mut namespace_object);
        for object in objects.iter_mut().filter(|object| object.as_map().is_some()) {
            // A document that is sensitive as a whole still shows these.
            for shown in ["apiVersion", "kind", "metadata.name"] {
                object.at_mut(shown).into_iter().for_each(Value::unmark);
            }
            match namespace {
                Some(_) => object.set("metadata.namespace", namespace_object.at("metadata.name").clone()),
                None => drop(object.get_mut("metadata").map(|metadata| metadata.take("namespace"))),
            }
            self.redactor.mark_hidden("", object);
        }
        let has_defaults =
            schema::is_namespaced(&target.group, &target.kind).is_some() || self.definition(change).is_some();
        let [object, old_object] = objects;
        Request::new(target, object, old_object, namespace_object, has_defaults)
    }

    fn namespace(&self, change: &DiffedChange, name: &str) -> Value {
        let planned = self.namespaces.get(&(change.name().cluster.as_deref(), name)).map(|it| &it.latest().body);
        let live = || self.clusters.of(change)?.get(("", "Namespace"), "", name, Detail::Whole).found();
        let mut namespace = object::namespace(planned.or_else(live));
        namespace.set("metadata.name", if name == UNKNOWN_NAMESPACE { Value::Unknown } else { name.into() });
        namespace
    }
}

impl AsRef<Bound> for Bound {
    fn as_ref(&self) -> &Bound {
        self
    }
}
