//! Headless Chromium, driven through chromedriver. Whatever looks for something waits for it.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard};

use crate::waiting::TIMEOUT;
use crate::{Client, Sendable, eventually};

const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/axe-core/axe.min.js");
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct Browser {
    driver: Child,
    session: Client,
    site: String,
    _profile: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    /// `site` is the server's address. No other host can be reached.
    pub async fn start(site: &str) -> Self {
        let turn = ONE_AT_A_TIME.lock().await;
        let profile = TempDir::new().unwrap();
        // It picks a port that is free for IPv6, and exits if that one is taken for IPv4.
        let (driver, port) = (0..5).find_map(|_| start_driver(profile.path())).expect("chromedriver starts");
        let session = Client::new(&format!("http://127.0.0.1:{port}/session")).anonymous();
        let mut browser = Browser { driver, session, site: site.to_owned(), _profile: profile, _turn: turn };

        let mut flags = vec![
            "--headless",
            "--window-size=1360,900",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        flags.extend(Uid::effective().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"script": 120_000},
            "unhandledPromptBehavior": "ignore",
        });
        let url = browser.session.url.clone();
        let opened = browser.call(&url, json!({"capabilities": {"alwaysMatch": wanted}})).await;
        browser.session.url = format!("{url}/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    async fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let answer = self.session.request(Method::POST, path).json(&body).answer().await;
        let value = answer.json()["value"].take();
        if answer.status == 200 { Ok(value) } else { Err(value) }
    }

    async fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).await.unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    pub async fn devtools(&self, method: &str, params: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": method, "params": params})).await
    }

    /// A path on the site, or a whole URL. The page is loaded anew even if only its fragment differs.
    pub async fn go(&self, target: &str) {
        let url = if target.starts_with('/') { format!("{}{target}", self.site) } else { target.to_owned() };
        if url.contains('#') {
            self.call("/url", json!({"url": "about:blank"})).await;
        }
        self.call("/url", json!({"url": url})).await;
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    pub async fn url(&self) -> String {
        self.eval("location.href").await.as_str().unwrap().to_owned()
    }

    /// Until the expression is truthy, on whichever page is loaded by then.
    pub async fn until(&self, expression: &str) -> Value {
        let script = format!("return document.readyState === 'complete' && ({expression})");
        let deadline = Instant::now() + TIMEOUT;
        loop {
            match self.try_call("/execute/sync", json!({"script": script, "args": []})).await {
                Ok(value) if ![Value::Null, json!(false), json!(""), json!(0)].contains(&value) => return value,
                _ if Instant::now() < deadline => tokio::time::sleep(Duration::from_millis(100)).await,
                last => {
                    let page = self.eval("location.href + ' ' + document.body.innerText.slice(0, 3000)").await;
                    panic!("waited in vain for {expression}, which gave {last:?} on {page}");
                }
            }
        }
    }

    async fn element(&self, selector: &str) -> String {
        let found = self.until(&format!("document.querySelector({})", json!(selector))).await;
        format!("/element/{}", found[ELEMENT].as_str().unwrap())
    }

    /// Until an element of these shows the words.
    pub async fn sees(&self, selector: &str, words: &str) {
        let (selector, words) = (json!(selector), json!(words));
        self.until(&format!(
            "[...document.querySelectorAll({selector})].some(e => e.checkVisibility() && e.innerText.includes({words}))"
        ))
        .await;
    }

    /// Until exactly so many are there.
    pub async fn counts(&self, selector: &str, count: usize) {
        self.until(&format!("document.querySelectorAll({}).length === {count}", json!(selector))).await;
    }

    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(e => e.textContent.trim())", json!(selector));
        serde_json::from_value(self.eval(&script).await).unwrap()
    }

    pub async fn click(&self, selector: &str) {
        let element = self.element(selector).await;
        // Clear of the headings that stick to the top.
        self.eval(&format!("document.querySelector({}).scrollIntoView({{block: 'center'}})", json!(selector))).await;
        self.call(&format!("{element}/click"), json!({})).await;
    }

    /// Into a file field, `text` is a path.
    pub async fn fill(&self, selector: &str, text: &str) {
        self.call(&format!("{}/value", self.element(selector).await), json!({"text": text})).await;
    }

    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.call("/actions", json!({"actions": [keyboard]})).await;
    }

    pub async fn confirm(&self) {
        eventually("a question", async || self.try_call("/alert/accept", json!({})).await.ok()).await;
    }

    pub async fn set_viewport(&self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 850, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )
        .await;
    }

    /// What axe-core finds on this page, of any impact.
    pub async fn violations(&self) -> Vec<String> {
        if self.eval("'axe' in window").await == false {
            let axe = std::fs::read_to_string(AXE).expect("axe-core is installed; `make test` or `npm ci` does that");
            self.call("/execute/sync", json!({"script": axe, "args": []})).await;
        }
        let run = "axe.run({resultTypes: ['violations'], preload: false}).then(found => found.violations.map(
            ({impact, id, nodes}) => `${impact} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))";
        serde_json::from_value(self.eval(run).await).unwrap()
    }

    /// Fails on any script error, or anything that the Content-Security-Policy stopped.
    pub async fn finish(self) {
        let log = self.call("/se/log", json!({"type": "browser"})).await;
        let errors: Vec<&Value> = log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").collect();
        assert!(errors.is_empty(), "{errors:#?}");
    }
}

fn start_driver(scratch: &Path) -> Option<(Child, String)> {
    let mut command = Command::new(std::env::var_os("KUBEPLAN_CHROMEDRIVER").unwrap_or_else(|| "chromedriver".into()));
    command.arg("--port=0").env("TMPDIR", scratch).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let mut driver = command.spawn().expect("chromedriver is on PATH; `make test` installs it");
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
    let port =
        lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()));
    let Some(port) = port else {
        eprintln!("chromedriver ended: {:?}", driver.wait());
        return None;
    };
    std::thread::spawn(move || lines.for_each(drop));
    Some((driver, port))
}

impl Drop for Browser {
    fn drop(&mut self) {
        killpg(Pid::from_raw(self.driver.id().cast_signed()), Signal::SIGKILL).ok();
        self.driver.wait().ok();
    }
}
