//! Answers a stage's questions about one cluster, from the evidence.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::evidence::cluster::{Action, Alias, Answer, Api, Cluster, Detail, Filter, Question, Write};
use crate::objects::{ObjectChange, ObjectState, UNKNOWN_NAMESPACE};
use crate::report::Route;
use crate::value::Value;

pub struct ClusterView<'e> {
    pub alias: &'e Alias,
    pub cluster: &'e Cluster,
    /// The objects of each answer, with their secrets marked.
    pub(super) objects: BTreeMap<&'e Question, Vec<Arc<Value>>>,
    pub(super) open: RefCell<BTreeSet<Question>>,
    pub(super) has_open_reads: Cell<bool>,
    /// The labels of the objects that got no dry run, by the reason.
    pub(super) untried: RefCell<BTreeMap<&'static str, BTreeSet<String>>>,
}

#[derive(Clone, Copy)]
pub enum Lookup<'v> {
    Found(&'v Value),
    Absent,
    /// The cluster has not answered, or the credentials may not ask.
    Unknown,
}

impl<'v> Lookup<'v> {
    pub fn found(self) -> Option<&'v Value> {
        if let Lookup::Found(object) = self { Some(object) } else { None }
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Lookup::Absent)
    }
}

impl<'e> ClusterView<'e> {
    /// The kind in its group's preferred version.
    pub fn api(&self, group: &str, kind: &str) -> Option<&'e Api> {
        self.cluster.apis.iter().find(|api| api.kind == kind && api.group() == group)
    }

    /// The kind in the version that the object is written in.
    pub fn api_of(&self, object: &Value) -> Option<&'e Api> {
        let (api_version, kind) = object.get("apiVersion").as_str().zip(object.get("kind").as_str())?;
        self.cluster.apis.iter().find(|api| api.kind == kind && api.api_version == api_version)
    }

    /// Where the provider puts the object. The plan alone does not tell whether a custom kind has a namespace.
    pub fn namespace_of<'s>(api: &Api, change: &'s ObjectChange, state: &'s ObjectState) -> Option<&'s str> {
        let of_release = || change.provider_facts.release.as_ref().map(|release| release.namespace.as_str());
        api.is_namespaced.then(|| state.name.namespace.as_deref().or_else(of_release).unwrap_or("default"))
    }

    /// A kind that the cluster does not serve has no objects.
    pub fn get(&self, (group, kind): (&str, &str), namespace: &str, name: &str, detail: Detail) -> Lookup<'_> {
        match self.api(group, kind) {
            Some(api) => self.get_from(api, api.is_namespaced.then_some(namespace), name, detail),
            None if self.cluster.unlisted_groups.iter().any(|unlisted| unlisted == group) => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    /// The cluster's copy of one side of a change.
    pub fn get_object(&self, change: &ObjectChange, state: &ObjectState, detail: Detail) -> Lookup<'_> {
        let by_kind = || self.api(state.name.group.as_deref()?, state.name.kind.as_deref()?);
        match self.api_of(&state.body).or_else(by_kind).zip(state.name.name.as_deref()) {
            Some((api, name)) => self.get_from(api, Self::namespace_of(api, change, state), name, detail),
            None => Lookup::Unknown,
        }
    }

    /// The object that the change writes to or deletes. Only the dry run of a write needs a Secret's data.
    pub fn live(&self, change: &ObjectChange) -> Lookup<'_> {
        let may_be_patched = change.new.is_some()
            && (change.operation == crate::plan::Operation::Update
                || matches!(change.route, Route::Kubectl | Route::Helm));
        let needs_data = self.cluster.allows_dry_runs && may_be_patched;
        let detail = if change.is("", "Secret") && !needs_data { Detail::Metadata } else { Detail::Whole };
        self.get_object(change, change.latest(), detail)
    }

    fn get_from(&self, api: &Api, namespace: Option<&str>, name: &str, detail: Detail) -> Lookup<'_> {
        if namespace.is_some_and(|namespace| namespace.is_empty() || namespace == UNKNOWN_NAMESPACE) {
            return Lookup::Unknown;
        }
        match self.ask(api, namespace, Action::Get { name: name.to_owned(), detail }) {
            Some((Answer::Objects { .. }, [object])) => Lookup::Found(object),
            Some((Answer::Error { code: 404, .. }, _)) => Lookup::Absent,
            _ => Lookup::Unknown,
        }
    }

    /// Without a namespace, the list covers all of them. A long list is cut short.
    pub fn list(
        &self,
        (group, kind): (&str, &str),
        namespace: Option<&str>,
        detail: Detail,
        filter: Filter,
    ) -> Option<&[Arc<Value>]> {
        let api = self.api(group, kind).filter(|_| !matches!(namespace, Some("" | UNKNOWN_NAMESPACE)))?;
        match self.ask(api, namespace.filter(|_| api.is_namespaced), Action::List { detail, filter })? {
            (Answer::Objects { .. }, items) => Some(items),
            _ => None,
        }
    }

    /// The answer, and the object that the API server would have stored.
    pub fn dry_run(&self, api: &Api, namespace: Option<&str>, write: Write) -> Option<(&'e Answer, Option<&Value>)> {
        let (answer, objects) = self.ask(api, namespace, Action::DryRun(write))?;
        Some((answer, objects.first().map(Arc::as_ref)))
    }

    /// `reason` completes "No dry run judged X, because".
    pub fn note_untried(&self, label: String, reason: &'static str) {
        self.untried.borrow_mut().entry(reason).or_default().insert(label);
    }

    fn ask(&self, api: &Api, namespace: Option<&str>, action: Action) -> Option<(&'e Answer, &[Arc<Value>])> {
        let question = Question { api: api.clone(), namespace: namespace.map(str::to_owned), action };
        let Some((question, answer)) = self.cluster.answers.get_key_value(&question) else {
            // A dry run is made from what has been read, so it waits for the open reads.
            let is_read = !matches!(question.action, Action::DryRun(_));
            self.has_open_reads.set(self.has_open_reads.get() || is_read);
            if is_read || !self.has_open_reads.get() {
                self.open.borrow_mut().insert(question);
            }
            return None;
        };
        Some((answer, self.objects.get(question).map_or(&[], Vec::as_slice)))
    }
}
