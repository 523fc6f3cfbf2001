//! Builds a chart, and the usual objects in it, from a few lines of text.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

#[derive(Clone)]
pub struct Chart {
    pub name: String,
    pub version: String,
    /// The other lines of `Chart.yaml`.
    metadata: String,
    files: BTreeMap<String, String>,
}

impl Chart {
    /// `shop` 1.0.0, with no template.
    pub fn empty() -> Self {
        Chart { name: "shop".into(), version: "1.0.0".into(), metadata: String::new(), files: BTreeMap::new() }
    }

    /// A chart whose ConfigMap `settings` has these lines of data.
    pub fn with_settings(data: &str) -> Self {
        Chart::empty().template("settings", &config_map("settings", data))
    }

    pub fn named(self, name: &str) -> Self {
        Chart { name: name.into(), ..self }
    }

    pub fn version(self, version: &str) -> Self {
        Chart { version: version.into(), ..self }
    }

    pub fn metadata(self, lines: &str) -> Self {
        Chart { metadata: lines.into(), ..self }
    }

    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    pub fn template(self, name: &str, text: &str) -> Self {
        self.file(&format!("templates/{name}.yaml"), text)
    }

    pub fn defaults(self, text: &str) -> Self {
        self.file("values.yaml", text)
    }

    pub fn subchart(mut self, subchart: &Chart) -> Self {
        let moved = |(path, text)| (format!("charts/{}/{path}", subchart.name), text);
        self.files.extend(subchart.all_files().into_iter().map(moved));
        self
    }

    fn all_files(&self) -> BTreeMap<String, String> {
        let Chart { name, version, metadata, files } = self;
        let mut files = files.clone();
        files.insert("Chart.yaml".into(), format!("apiVersion: v2\nname: {name}\nversion: {version}\n{metadata}\n"));
        files
    }

    pub fn archive(&self) -> Vec<u8> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (path, text) in self.all_files() {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("{}/{path}", self.name), text.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap()
    }

    pub fn write(&self, folder: &Path) {
        for (path, text) in self.all_files() {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }
}

fn object(api_version: &str, kind: &str, name: &str, key: &str, lines: &str) -> String {
    let lines = lines.replace('\n', "\n  ");
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{key}:\n  {lines}\n")
}

pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, "data", data)
}

pub fn secret(name: &str, data: &str) -> String {
    object("v1", "Secret", name, "data", data)
}

pub fn claim(name: &str) -> String {
    let spec = "accessModes: [ReadWriteOnce]\nresources: {requests: {storage: 1Gi}}";
    object("v1", "PersistentVolumeClaim", name, "spec", spec)
}

/// The Deployment `web`, which selects the label `app`. `container` has more members of its one container.
pub fn deployment(app: &str, container: &str) -> String {
    let spec = format!(
        "selector: {{matchLabels: {{app: {app} }} }}\ntemplate:\n  metadata: {{labels: {{app: {app} }} }}\n  \
         spec: {{containers: [{{name: web, image: 'web:1', {container} }}]}}"
    );
    object("apps/v1", "Deployment", "web", "spec", &spec)
}

pub fn job(name: &str) -> String {
    let spec = "template: {spec: {restartPolicy: Never, containers: [{name: run, image: 'run:1'}]}}";
    object("batch/v1", "Job", name, "spec", spec)
}
