//! Connects to one cluster, checks that it is the plan's, and reads what rendering a chart needs.

use kubeplan_engine::evidence::cluster::{Cluster, ClusterRequest};
use kubeplan_engine::report::code;
use tokio::time::Instant;

use crate::client::Client;
use crate::missing::Result;
use crate::options::Options;
use crate::target::{self, Target};
use crate::{discovery, identity, releases};

pub async fn connect(request: &ClusterRequest, options: &Options, deadline: Instant) -> (Option<Client>, Cluster) {
    let target = match target::choose(request, options).await {
        Ok(target) => target,
        Err(missing) => return (None, Cluster { missing: Some(missing), ..Cluster::default() }),
    };
    let name = target.name.clone();
    match open(target, request, options, deadline).await {
        Ok((client, cluster)) => (Some(client), cluster),
        Err(mut missing) => {
            missing.reason += &format!(". kubeplan tried {}", code(&name));
            (None, Cluster { name, missing: Some(missing), ..Cluster::default() })
        }
    }
}

async fn open(
    target: Target,
    request: &ClusterRequest,
    options: &Options,
    deadline: Instant,
) -> Result<(Client, Cluster)> {
    let server = target.config.cluster_url.to_string();
    let client = Client::new(target.config, deadline).await?;
    let mut cluster =
        Cluster { name: target.name, server, allows_dry_runs: options.allows_dry_runs, ..Cluster::default() };
    discovery::discover(&client, &mut cluster, deadline).await?;
    let has_secrets = releases::are_in_secrets(request, options);
    cluster.is_confirmed = identity::confirm(&client, &cluster, request, has_secrets, deadline).await?;
    if target.is_guess && !cluster.is_confirmed {
        return Err(target::unknown_cluster(request));
    }
    if options.reads_releases && has_secrets {
        releases::read_changed(&client, &mut cluster, request, deadline).await?;
    }
    Ok((client, cluster))
}
