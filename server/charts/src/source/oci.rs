//! Pulls a chart from an OCI registry with `helm pull`, which knows the job's registry logins and credential helpers.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use command_fds::{CommandFdExt, FdMapping};
use kubeplan_engine::evidence::ChartSource;
use kubeplan_engine::report::code;
use serde_json::json;

use super::{Sources, download};
use crate::chart::{Budget, unreadable};
use crate::missing::{Result, missing};
use crate::process;

pub fn pull(reference: &str, source: &ChartSource, sources: &Sources) -> Result<Vec<u8>> {
    let host = reference.trim_start_matches("oci://").split('/').next().unwrap_or_default();
    let folder = tempfile::tempdir().map_err(unreadable)?;
    let attempt = |is_plain_http: bool| {
        let mut helm = Command::new(&sources.options.helm);
        helm.arg("pull")
            .arg("--destination")
            .arg(folder.path())
            .env("HELM_PLUGINS", folder.path().join("no-plugins"))
            .env_remove("HELM_DEBUG");
        helm.args(source.version.as_ref().map(|version| format!("--version={version}")));
        helm.args(source.devel.then_some("--devel")).args(is_plain_http.then_some("--plain-http"));
        let files =
            [("--ca-file", &source.ca_file), ("--cert-file", &source.cert_file), ("--key-file", &source.key_file)];
        for (flag, path) in files.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?))) {
            helm.arg(flag).arg(sources.resolve(path));
        }
        if let Some((user, password)) = source.username.as_ref().zip(source.password.as_ref()) {
            let logins = json!({"auths": {host: {"auth": BASE64_STANDARD.encode(format!("{user}:{password}"))}}});
            let file = process::unnamed_file(logins.to_string().as_bytes()).map_err(unreadable)?;
            helm.fd_mappings(vec![FdMapping { parent_fd: file.into(), child_fd: 3 }]).expect("there is one mapping");
            helm.args(["--registry-config", "/dev/fd/3"]);
        } else if let Some(path) = &source.registry_config {
            helm.arg("--registry-config").arg(sources.resolve(path));
        }
        process::run(helm.args(["--", reference]), b"", sources.options.time_limit)
    };
    let mut output = attempt(false)?;
    // A registry on this machine may go without TLS, as it may for Docker.
    let is_loopback = download::is_loopback(host.rsplit_once(':').map_or(host, |(name, _)| name));
    if is_loopback && output.stderr.contains("HTTP response to HTTPS client") {
        output = attempt(true)?;
    }
    let mut pulled = fs::read_dir(folder.path()).map_err(unreadable)?.flatten().map(|entry| entry.path());
    let archive = pulled.find(|path| path.is_file()).filter(|_| output.succeeded).ok_or_else(|| {
        let cause = output.stderr.lines().rfind(|line| line.starts_with("Error")).unwrap_or_default();
        let reason =
            format!("{} could not be pulled: {}", code(reference), code(cause.split('?').next().unwrap_or_default()));
        missing(reason, "Check the address and the login. `helm registry login` in the job works too.")
    })?;
    Ok(Budget::new().read(fs::File::open(archive).map_err(unreadable)?)?.to_vec())
}
