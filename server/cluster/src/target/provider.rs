//! Works out where one provider connects, from its block in the plan and from the variables that it reads.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::Kubeconfig;
use kubeplan_engine::evidence::cluster::ProviderSettings;
use serde_json::{Value as Json, json};

use super::Target;
use super::kubeconfig::{self, Kubeconfigs, Selection};
use crate::missing::Result;
use crate::options::Options;

pub struct Provider<'a> {
    pub settings: &'a ProviderSettings,
    pub options: &'a Options,
}

enum Setting {
    Unset,
    Known(String),
    /// The code sets it to something that the plan does not show.
    Hidden,
}

impl Setting {
    /// `None` if it is hidden.
    fn shown(self) -> Option<Option<String>> {
        match self {
            Setting::Unset => Some(None),
            Setting::Known(text) => Some(Some(text)),
            Setting::Hidden => None,
        }
    }
}

impl Provider<'_> {
    fn setting(&self, attribute: &str, variables: &[&str]) -> Setting {
        match self.settings.attributes.get(attribute) {
            Some(None) => Setting::Hidden,
            Some(Some(Json::String(text))) if !text.is_empty() => Setting::Known(text.clone()),
            Some(Some(Json::Bool(flag))) => Setting::Known(flag.to_string()),
            _ => variables
                .iter()
                .find_map(|name| self.options.variable(name))
                .map_or(Setting::Unset, |it| Setting::Known(it.into())),
        }
    }

    /// The kubeconfig files that the provider loads. `None` if the plan does not show them.
    pub fn files(&self) -> Option<Vec<PathBuf>> {
        let is_kubectl = self.settings.provider == "kubectl";
        if is_kubectl
            && self.setting("load_config_file", &["KUBE_LOAD_CONFIG_FILE"]).shown()?.as_deref() == Some("false")
        {
            return Some(Vec::new());
        }
        let variables: &[&str] =
            if is_kubectl { &["KUBE_CONFIG", "KUBECONFIG", "KUBE_CONFIG_PATH"] } else { &["KUBE_CONFIG_PATH"] };
        let several = self.settings.attributes.get("config_paths");
        Some(match (self.setting("config_path", variables).shown()?, several) {
            (Some(path), _) if several.is_none() || self.settings.attributes.contains_key("config_path") => {
                std::env::split_paths(&path).collect()
            }
            (_, Some(paths)) => {
                paths.as_ref()?.as_array()?.iter().filter_map(Json::as_str).map(PathBuf::from).collect()
            }
            _ if is_kubectl => vec!["~/.kube/config".into()],
            _ => self.options.variable("KUBE_CONFIG_PATHS").into_iter().flat_map(std::env::split_paths).collect(),
        })
    }

    /// `None` if the plan and the environment do not tell.
    pub async fn target(&self) -> Result<Option<Target>> {
        match self.setting("host", &["KUBE_HOST"]) {
            Setting::Known(host) => return self.at_host(&host).await,
            Setting::Unset if !self.settings.is_partial => {}
            _ => return Ok(None),
        }
        let selection = || {
            Some(Selection {
                context: self.setting("config_context", &["KUBE_CTX"]).shown()?,
                cluster: self.setting("config_context_cluster", &["KUBE_CTX_CLUSTER"]).shown()?,
                user: self.setting("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]).shown()?,
            })
        };
        match self.files().zip(selection()) {
            Some((files, _)) if files.is_empty() && self.options.variable("KUBERNETES_SERVICE_HOST").is_some() => {
                Ok(kube::Config::incluster().ok().map(|config| Target {
                    name: "in-cluster".into(),
                    config,
                    is_guess: false,
                }))
            }
            Some((files, selection)) => Kubeconfigs::read(files, self.options)?.target(selection).await,
            None => Ok(None),
        }
    }

    async fn at_host(&self, host: &str) -> Result<Option<Target>> {
        let with_scheme = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
        let Ok(host) = url::Url::parse(&with_scheme) else { return Ok(None) };
        let files = kubeconfig::files_of_job(self.options).into_iter().chain(self.files().into_iter().flatten());
        let kubeconfigs = Kubeconfigs::read(files, self.options)?;
        match kubeconfigs.context_of(&host) {
            Some(context) => kubeconfigs.target(Selection::context(context)).await,
            None => Ok(self.with_own_credentials(&host)),
        }
    }

    /// The job's credentials go only to a host that the job names too. The provider's `exec` block is never run.
    fn with_own_credentials(&self, host: &url::Url) -> Option<Target> {
        let is_host_of_job = !self.settings.attributes.contains_key("host");
        let known =
            |attribute, variable| self.setting(attribute, &[variable][..usize::from(is_host_of_job)]).shown().flatten();
        // The code often has `base64decode(...)` around the reference.
        let encoded = |attribute, variable| {
            known(attribute, variable)
                .map(|text| if text.contains("-----BEGIN") { BASE64_STANDARD.encode(text) } else { text })
        };
        let (token, key) = (known("token", "KUBE_TOKEN"), encoded("client_key", "KUBE_CLIENT_KEY_DATA"));
        let name = host.host_str().filter(|_| host.scheme() == "https" && (token.is_some() || key.is_some()))?;
        let cluster = json!({
            "server": host.as_str(),
            "certificate-authority-data": encoded("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
            "insecure-skip-tls-verify": known("insecure", "KUBE_INSECURE").as_deref() == Some("true"),
            "tls-server-name": known("tls_server_name", "KUBE_TLS_SERVER_NAME"),
            "proxy-url": known("proxy_url", "KUBE_PROXY_URL"),
        });
        let certificate = encoded("client_certificate", "KUBE_CLIENT_CERT_DATA");
        let kubeconfig = json!({
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token, "client-certificate-data": certificate, "client-key-data": key}}],
        });
        let config = serde_json::from_value::<Kubeconfig>(kubeconfig).ok()?.try_into().ok()?;
        Some(Target { name: name.to_owned(), config, is_guess: false })
    }
}
