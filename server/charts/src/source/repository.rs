//! Finds a chart in an HTTP repository's `index.yaml`, and the repository behind an alias from `helm repo add`.

use std::path::PathBuf;

use kubeplan_engine::evidence::{ChartSource, parse_yaml};
use kubeplan_engine::report::code;
use serde_json::Value as Json;
use url::Url;

use super::{Sources, cache, download, versions};
use crate::chart::scalar_text;
use crate::missing::{Result, missing};

pub fn archive(source: &ChartSource, sources: &Sources) -> Result<Vec<u8>> {
    let mut base = Url::parse(source.repository.as_deref().unwrap_or_default()).map_err(|_| {
        let reason = format!("the repository of the chart {} is neither a URL nor a known alias", code(&source.chart));
        missing(reason, "Run `helm repo add` in the job, or set `repository` to a URL.")
    })?;
    base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
    // Like Helm, keep the repository's query, which may be a signature.
    let below = |relative: &str| {
        let mut url = base.join(relative).ok()?;
        if !relative.contains("://") && base.query().is_some() {
            url.set_query(base.query());
        }
        Some(url)
    };
    let invalid_index = || missing("the repository's `index.yaml` is not valid", "Check the release's `repository`.");
    let index = sources.indexes.get((base.to_string(), source.password.clone()), || {
        let text = download::get(below("index.yaml").ok_or_else(invalid_index)?.as_str(), source, true, sources)?;
        Ok(String::from_utf8_lossy(&text).into())
    })?;

    let entries = entries_of(&source.chart, &index).ok_or_else(invalid_index)?;
    let entries = entries.as_array().map_or(&[][..], Vec::as_slice);
    let offered: Vec<String> = entries.iter().map(|entry| scalar_text(&entry["version"]).unwrap_or_default()).collect();
    let entry = &entries[versions::choose(&offered, source.version.as_deref(), source.devel).ok_or_else(|| {
        let version =
            source.version.as_ref().map(|version| format!(" in version {}", code(version))).unwrap_or_default();
        let reason = format!("the repository does not have the chart {}{version}", code(&source.chart));
        missing(reason, "If the repository has dropped the deployed version, compare the two versions by hand.")
    })?];

    let cache = sources.options.cache.as_deref();
    if let Some(archive) = cache.zip(entry["digest"].as_str()).and_then(|(cache, digest)| cache::get(cache, digest)) {
        return Ok(archive);
    }
    let url = entry["urls"][0].as_str().and_then(below).ok_or_else(invalid_index)?;
    let archive = match url.scheme() {
        "oci" => super::oci::pull(
            url.as_str(),
            &ChartSource { registry_config: source.registry_config.clone(), ..ChartSource::default() },
            sources,
        )?,
        _ => download::get(url.as_str(), source, source.pass_credentials || url.origin() == base.origin(), sources)?,
    };
    // A cache that cannot be written only makes the next run slower.
    cache.map(|cache| cache::put(cache, &archive));
    Ok(archive)
}

/// A public repository's index has tens of megabytes. Where it is laid out as Helm writes it, only the chart's own lines
/// are parsed.
fn entries_of(chart: &str, index: &str) -> Option<Json> {
    let own_lines = index.split_once(&format!("\n  {chart}:\n")).and_then(|(_, rest)| {
        let is_own = |line: &&str| line.starts_with("  - ") || line.starts_with("   ") || line.trim().is_empty();
        parse_yaml(&rest.split_inclusive('\n').take_while(is_own).collect::<String>()).filter(Json::is_array)
    });
    own_lines.or_else(|| Some(parse_yaml(index).filter(Json::is_object)?["entries"][chart].clone()))
}

/// For `chart = "alias/name"` or `repository = "alias"`, the same chart with the repository's URL and login.
pub fn by_alias(source: &ChartSource, sources: &Sources) -> Option<ChartSource> {
    let (alias, chart) =
        source.chart.split_once('/').or(source.repository.as_deref().map(|alias| (alias, &*source.chart)))?;
    let saved = saved_repositories(source, sources).into_iter().find(|saved| saved["name"] == alias)?;
    Some(with_saved(ChartSource { chart: chart.to_owned(), ..source.clone() }, &saved))
}

/// A dependency has no login of its own, so Helm uses the one that is saved for its repository.
pub fn with_saved_login(source: ChartSource, sources: &Sources) -> ChartSource {
    let is_for_source = |saved: &Json| {
        saved["url"].as_str().map(|url| url.trim_end_matches('/'))
            == source.repository.as_deref().map(|url| url.trim_end_matches('/'))
    };
    match saved_repositories(&source, sources).into_iter().find(is_for_source) {
        Some(saved) => with_saved(source, &saved),
        None => source,
    }
}

fn with_saved(source: ChartSource, saved: &Json) -> ChartSource {
    let text = |key: &str| scalar_text(&saved[key]).filter(|text| !text.is_empty());
    ChartSource {
        repository: text("url"),
        username: source.username.or(text("username")),
        password: source.password.or(text("password")),
        pass_credentials: source.pass_credentials || saved["pass_credentials_all"] == true,
        ca_file: source.ca_file.or(text("caFile")),
        cert_file: source.cert_file.or(text("certFile")),
        key_file: source.key_file.or(text("keyFile")),
        ..source
    }
}

fn saved_repositories(source: &ChartSource, sources: &Sources) -> Vec<Json> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let helm_folder = || {
        variable("HELM_CONFIG_HOME")
            .or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(dirs::preference_dir)?.join("helm")))
    };
    let path = source.repository_config.as_ref().map(|path| sources.resolve(path));
    let path =
        path.or_else(|| variable("HELM_REPOSITORY_CONFIG")).or_else(|| Some(helm_folder()?.join("repositories.yaml")));
    let saved = path.and_then(|path| parse_yaml(&std::fs::read_to_string(path).ok()?));
    saved.and_then(|saved| saved["repositories"].as_array().cloned()).unwrap_or_default()
}
