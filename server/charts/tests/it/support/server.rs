//! A chart repository and an OCI registry on loopback.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA256, digest};
use serde_json::json;

use super::Chart;

pub struct Server {
    /// With the port.
    pub host: String,
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    answers: HashMap<String, Answer>,
    login: Option<String>,
    /// Each path, and whether a login came with it.
    requests: Vec<(String, bool)>,
}

#[derive(Clone)]
enum Answer {
    File { content_type: &'static str, content: Vec<u8> },
    Redirect(String),
    Never,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                std::thread::spawn(move || answer(&stream, &state));
            }
        });
        Server { url: format!("http://{host}"), host, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.serve_as(path, "application/octet-stream", content.into());
    }

    fn serve_as(&self, path: &str, content_type: &'static str, content: Vec<u8>) {
        self.state().answers.insert(path.into(), Answer::File { content_type, content });
    }

    pub fn redirect(&self, path: &str, target: &str) {
        self.state().answers.insert(path.into(), Answer::Redirect(target.into()));
    }

    pub fn hang_on(&self, path: &str) {
        self.state().answers.insert(path.into(), Answer::Never);
    }

    pub fn require_login(&self, user: &str, password: &str) {
        self.state().login = Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))));
    }

    /// Serves the archives as `/NAME-VERSION.tgz`, and an index of them.
    pub fn publish(&self, charts: &[Chart]) {
        let mut index = String::from("apiVersion: v1\nentries:\n");
        for versions in charts.chunk_by(|a, b| a.name == b.name) {
            index += &format!("  {}:\n", versions[0].name);
            for chart @ Chart { name, version, .. } in versions {
                let (file, archive) = (format!("{name}-{version}.tgz"), chart.archive());
                index +=
                    &format!("  - digest: {}\n    urls:\n    - {file}\n    version: {version}\n", sha256(&archive));
                self.serve(&format!("/{file}"), archive);
            }
        }
        self.serve("/index.yaml", index + "generated: \"2026-01-01T00:00:00Z\"\n");
    }

    /// Serves the versions of one chart as `oci://HOST/charts/NAME`.
    pub fn push(&self, versions: &[Chart]) {
        const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
        let folder = format!("/v2/charts/{}", versions[0].name);
        let blob = |media_type: &str, content: Vec<u8>| {
            let (digest, size) = (format!("sha256:{}", sha256(&content)), content.len());
            self.serve(&format!("{folder}/blobs/{digest}"), content);
            json!({"mediaType": media_type, "digest": digest, "size": size})
        };
        for chart in versions {
            let config = json!({"apiVersion": "v2", "name": chart.name, "version": chart.version}).to_string();
            let manifest = json!({
                "schemaVersion": 2,
                "config": blob("application/vnd.cncf.helm.config.v1+json", config.into()),
                "layers": [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", chart.archive())],
            });
            let manifest = manifest.to_string().into_bytes();
            for reference in [chart.version.clone(), format!("sha256:{}", sha256(&manifest))] {
                self.serve_as(&format!("{folder}/manifests/{reference}"), MANIFEST, manifest.clone());
            }
        }
        let tags: Vec<&str> = versions.iter().map(|chart| chart.version.as_str()).collect();
        self.serve(&format!("{folder}/tags/list"), json!({"tags": tags}).to_string());
        self.serve("/v2/", "{}");
    }

    /// The paths that were asked for since the last call, sorted.
    pub fn take_requests(&self) -> Vec<String> {
        let mut paths: Vec<String> = self.state().requests.drain(..).map(|(path, _)| path).collect();
        paths.sort();
        paths
    }

    pub fn has_seen_login(&self) -> bool {
        self.state().requests.iter().any(|(_, has_login)| *has_login)
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    const TLS_HANDSHAKE: u8 = 0x16;
    let mut reader = BufReader::new(stream);
    if reader.fill_buf()?.first().is_none_or(|byte| *byte == TLS_HANDSHAKE) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head[0].split([' ', '?']).nth(1).unwrap_or_default();
    let mut headers = head.iter().filter_map(|line| line.split_once(": "));
    let login = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization")).map(|(_, value)| value);
    let (is_allowed, answer) = {
        let mut state = state.lock().unwrap();
        state.requests.push((path.into(), login.is_some()));
        (state.login.as_deref().is_none_or(|wanted| login == Some(wanted)), state.answers.get(path).cloned())
    };
    let (status, content) = match answer {
        _ if !is_allowed => ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"charts\"".into(), Vec::new()),
        None => ("404 Not Found".into(), Vec::new()),
        Some(Answer::Never) => return io::copy(&mut reader, &mut io::sink()).map(drop),
        Some(Answer::Redirect(target)) => (format!("302 Found\r\nLocation: {target}"), Vec::new()),
        Some(Answer::File { content_type, content }) => {
            let digest = sha256(&content);
            (format!("200 OK\r\nContent-Type: {content_type}\r\nDocker-Content-Digest: sha256:{digest}"), content)
        }
    };
    let length = content.len();
    stream
        .write_all(format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes())?;
    stream.write_all(if head[0].starts_with("HEAD") { &[] } else { &content })
}
