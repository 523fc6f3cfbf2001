//! Takes pictures of every page of the demo: `screenshots FOLDER [NAME...]`.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_testkit::{VIEWPORTS, demo_pages};
use serde_json::json;

const TALLEST: u32 = 2400;

#[tokio::main]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, wanted) = arguments.split_first().expect("usage: screenshots FOLDER [NAME...]");
    fs::create_dir_all(folder).unwrap();
    let (_server, browser, pages) = demo_pages().await;
    for (name, path) in pages.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name)) {
        browser.go(path).await;
        for (width, scheme) in VIEWPORTS {
            browser.set_viewport(width, scheme).await;
            let height = browser.eval(&format!("Math.min(document.documentElement.scrollHeight, {TALLEST})")).await;
            let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
            let taken =
                browser.devtools("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true})).await;
            let picture = BASE64_STANDARD.decode(taken["data"].as_str().unwrap()).unwrap();
            fs::write(format!("{folder}/{name}-{width}-{scheme}.png"), picture).unwrap();
        }
    }
    browser.finish().await;
}
