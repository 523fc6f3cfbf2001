//! Writes what the review looked at beside the plan.

use super::ReportBuilder;
use crate::objects::{ClusterView, Clusters};
use crate::predict::PredictedChange;
use crate::report::{ClusterSource, Route, Sources, on_one_line};

impl ReportBuilder<'_> {
    pub fn sources(&self, changes: &[PredictedChange], clusters: &Clusters<'_>) -> Sources {
        let is_rendered = |change: &&PredictedChange| {
            change.route == Route::HelmRelease && change.provider_facts.is_rendered && !change.lacks_manifest
        };
        let masked = |cluster: ClusterSource| ClusterSource {
            name: on_one_line(&self.redactor.mask_name(&cluster.name)),
            not_looked_at: cluster.not_looked_at.iter().map(|sentence| self.redactor.show_prose(sentence)).collect(),
            ..cluster
        };
        Sources {
            policies: 0,
            charts: changes.iter().filter(is_rendered).count(),
            clusters: clusters.views().map(ClusterView::source).map(masked).collect(),
        }
    }
}
