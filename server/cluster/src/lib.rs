//! Asks the clusters of a plan what the review wants to know, for `kubeplan review --cluster`.
//!
//! [`Session::connect`] finds each cluster and checks that it is the plan's. [`Session::answer`] then takes the engine's
//! questions. Nothing here changes a cluster: see `client`.

mod answers;
mod client;
mod connect;
mod discovery;
mod identity;
mod missing;
mod options;
mod releases;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use kubeplan_engine::evidence::cluster::{Alias, Cluster, ClusterRequest, Question};
use tokio::runtime::Runtime;
use tokio::time::Instant;

use client::Client;
pub use options::Options;

pub struct Session {
    /// Absent only while the session is dropped.
    runtime: Option<Runtime>,
    clients: BTreeMap<Alias, Client>,
    /// Only the time spent waiting for clusters counts against the limit.
    time_left: Duration,
}

impl Session {
    /// A cluster that cannot be reached, or is not the plan's, has the reason in its evidence.
    pub fn connect(
        requests: &[ClusterRequest],
        options: &Options,
    ) -> std::io::Result<(Self, BTreeMap<Alias, Cluster>)> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let deadline = Instant::now() + options.time_limit;
        let connected =
            runtime.block_on(join_all(requests.iter().map(|request| connect::connect(request, options, deadline))));
        let (mut clients, mut clusters) = (BTreeMap::new(), BTreeMap::new());
        for (request, (client, cluster)) in requests.iter().zip(connected) {
            clients.extend(client.map(|client| (request.alias.clone(), client)));
            clusters.insert(request.alias.clone(), cluster);
        }
        let time_left = deadline.saturating_duration_since(Instant::now());
        Ok((Session { runtime: Some(runtime), clients, time_left }, clusters))
    }

    /// Gives every question an answer, even if that is only that none came.
    pub fn answer(
        &mut self,
        mut questions: BTreeMap<Alias, BTreeSet<Question>>,
        clusters: &mut BTreeMap<Alias, Cluster>,
    ) {
        let deadline = Instant::now() + self.time_left;
        let asked = clusters.iter_mut().filter_map(|(alias, cluster)| {
            Some(answers::answer_all(self.clients.get(alias)?, questions.remove(alias)?, cluster, deadline))
        });
        self.runtime.as_ref().expect("the session is in use").block_on(join_all(asked));
        self.time_left = deadline.saturating_duration_since(Instant::now());
    }
}

impl Drop for Session {
    /// A credential plugin that hangs must not keep the review from ending.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
