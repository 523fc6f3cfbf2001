//! Chooses the cluster and the credentials for a provider alias.
//!
//! `--context` decides if it is given. Otherwise `provider` follows each provider's own settings, in the `kubeconfig` files
//! that those name. If the plan does not show the settings, the job's current context is a guess, which counts only if the
//! Terraform state then confirms it.

mod kubeconfig;
mod provider;
#[cfg(test)]
mod tests;

use kubeplan_engine::evidence::Missing;
use kubeplan_engine::evidence::cluster::ClusterRequest;
use kubeplan_engine::report::code;

use crate::missing::{Result, missing};
use crate::options::Options;
use kubeconfig::{Kubeconfigs, Selection};
use provider::Provider;

pub struct Target {
    /// The kubeconfig's context, or else the server's host.
    pub name: String,
    pub config: kube::Config,
    pub is_guess: bool,
}

pub async fn choose(request: &ClusterRequest, options: &Options) -> Result<Target> {
    let providers: Vec<Provider> = request.providers.iter().map(|settings| Provider { settings, options }).collect();
    let all_files = || {
        let of_providers = providers.iter().filter_map(Provider::files).flatten();
        Kubeconfigs::read(kubeconfig::files_of_job(options).into_iter().chain(of_providers), options)
    };
    if let Some(context) = options.contexts.get(&request.alias) {
        let absent = || {
            missing(
                format!("no kubeconfig has the context {}", code(context)),
                "Correct `--context`, or set `KUBECONFIG`.",
            )
        };
        return all_files()?.target(Selection::context(context)).await?.ok_or_else(absent);
    }
    let mut targets: Vec<(&str, Target)> = Vec::new();
    for provider in &providers {
        targets.extend(provider.target().await?.map(|target| (provider.settings.provider.as_str(), target)));
    }
    if let Some([(one, _), (other, _)]) =
        targets.windows(2).find(|pair| pair[0].1.config.cluster_url != pair[1].1.config.cluster_url)
    {
        return Err(missing(
            format!("its providers {} and {} connect to different servers", code(one), code(other)),
            "Give the provider of the other cluster an alias. If both servers are one cluster, name it with `--context`.",
        ));
    }
    if let Some((_, target)) = targets.into_iter().next() {
        return Ok(target);
    }
    let can_be_confirmed =
        request.state_objects.iter().any(|object| object.uid.is_some()) || !request.releases.is_empty();
    let guess = if can_be_confirmed { all_files()?.target(Selection::default()).await? } else { None };
    guess.map(|target| Target { is_guess: true, ..target }).ok_or_else(|| unknown_cluster(request))
}

pub fn unknown_cluster(request: &ClusterRequest) -> Missing {
    missing(
        "the provider's settings in the plan lead to no kubeconfig of this job, and nothing in the state confirms the job's current context",
        format!(
            "Give the job a kubeconfig, and name its context with `--context {}=CONTEXT`.",
            request.alias.as_deref().unwrap_or("default")
        ),
    )
}
