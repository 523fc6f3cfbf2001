//! Gives the later stages what the clusters have answered, and collects the questions that are still open.
//!
//! A stage asks a [`ClusterView`] for whatever it would like to know. If the evidence has no answer yet, the stage goes on
//! as it would without a cluster, and the question is kept for the CI job. `outside` turns the answers into objects like
//! the plan's own, `requests` says which clusters to connect to, and `sources` says what was looked at.

mod outside;
mod requests;
mod sources;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::{ObjectChange, mark_secrets};
use crate::config::Config;
use crate::evidence::cluster::{Action, Alias, Answer, Cluster, Detail, Question};
use crate::evidence::{Evidence, Missing};
use crate::secrets::KnownSecrets;
use crate::value::Value;
pub(super) use outside::add_outside_objects;
pub use requests::cluster_requests;
pub use view::{ClusterView, Lookup};

/// Every cluster that the review was asked to look at.
pub struct Clusters<'e> {
    evidence: &'e BTreeMap<Alias, Cluster>,
    /// Only the clusters that were reached.
    views: BTreeMap<&'e Alias, ClusterView<'e>>,
}

impl<'e> Clusters<'e> {
    /// Marks the secrets in every answer.
    pub fn new(evidence: &'e Evidence, config: &Config, secrets: &mut KnownSecrets) -> Self {
        let reached = evidence.clusters.iter().filter(|(_, cluster)| cluster.version.is_some());
        let view = |(alias, cluster): (&'e Alias, &'e Cluster)| {
            let answered = cluster.answers.iter().filter_map(|(question, answer)| match answer {
                Answer::Objects { items, .. } => Some((question, items)),
                _ => None,
            });
            let mut objects = BTreeMap::new();
            for (question, items) in answered {
                let mut read = |item| {
                    let mut object = Value::deserialize(item).unwrap_or_default();
                    let name = outside::name_of(alias, question, &object);
                    mark_secrets::in_live_object(&mut object, &name, config, secrets);
                    Arc::new(object)
                };
                objects.insert(question, items.iter().map(&mut read).collect());
            }
            let (open, has_open_reads, untried) = Default::default();
            (alias, ClusterView { alias, cluster, objects, open, has_open_reads, untried })
        };
        Clusters { evidence: &evidence.clusters, views: reached.map(view).collect() }
    }

    pub fn none() -> Self {
        static NONE: BTreeMap<Alias, Cluster> = BTreeMap::new();
        Clusters { evidence: &NONE, views: BTreeMap::new() }
    }

    pub fn views(&self) -> impl Iterator<Item = &ClusterView<'e>> {
        self.views.values()
    }

    /// The aliases that lead to the same cluster as this view's, with its own.
    pub fn aliases_of(&self, view: &ClusterView<'_>) -> impl Iterator<Item = &'e Alias> {
        self.views().filter(|other| other.cluster.is_same_as(view.cluster)).map(|other| other.alias)
    }

    /// Whether every alias of the code leads to the same cluster.
    pub fn are_one(&self) -> bool {
        let is_everywhere = |view| self.aliases_of(view).count() == self.evidence.len();
        self.views().next().is_some_and(is_everywhere)
    }

    /// The cluster of a change, if that cluster was reached.
    pub fn of(&self, change: &ObjectChange) -> Option<&ClusterView<'e>> {
        if !change.resource.cluster.is_uncertain {
            return self.views.get(&change.name().cluster);
        }
        if self.are_one() {
            return self.views().next();
        }
        // The code no longer says where a deleted resource was, but the object itself may.
        let old = change.old.as_ref()?;
        let has_it = |view: &&ClusterView| match view.get_object(change, old, Detail::Metadata) {
            Lookup::Found(live) => old.uid.is_none() || live.at("metadata.uid").scalar_text() == old.uid,
            _ => false,
        };
        let having: Vec<_> = self.views().filter(has_it).collect();
        having.first().copied().filter(|first| having.iter().all(|other| other.cluster.is_same_as(first.cluster)))
    }

    /// The clusters that gave no answers, or stopped giving them.
    pub fn missing(&self) -> impl Iterator<Item = (&'e Alias, &'e Missing)> {
        self.evidence.iter().filter_map(|(alias, cluster)| Some((alias, cluster.missing.as_ref()?)))
    }

    pub fn open_questions(self) -> BTreeMap<Alias, BTreeSet<Question>> {
        let open = self.views.into_values().map(|view| (view.alias.clone(), view.open.into_inner()));
        open.filter(|(_, questions)| !questions.is_empty()).collect()
    }
}

fn detail_of(question: &Question) -> Option<Detail> {
    match question.action {
        Action::Get { detail, .. } | Action::List { detail, .. } => Some(detail),
        Action::DryRun(_) => None,
    }
}
