//! The review of a plan of 5,000 changes, opened in Chromium with nothing cached.

use kubeplan_testkit::{ADMIN_TOKEN, Browser, Client, inflated_plan};
use serde_json::json;

const CHANGES: usize = 5000;
const OPENINGS: usize = 10;
const TARGET_MILLISECONDS: f64 = 1000.0;
const TARGET_BYTES: f64 = 500_000.0;

/// Milliseconds until the HTML has come and until the page is both loaded and painted, and the HTML's size unpacked.
const TIMINGS: &str = "((page, paint) => paint && page.loadEventEnd &&
    [page.responseEnd, Math.max(page.loadEventEnd, paint.startTime), page.decodedBodySize]
)(performance.getEntriesByType('navigation')[0], performance.getEntriesByName('first-contentful-paint')[0])";

pub async fn measure(server: &Client) -> bool {
    server.upload("bench/large", "pull=1&commit=0000000", inflated_plan(CHANGES)).await.expect(201);
    let browser = Browser::start(&server.url).await;
    browser.go("/login").await;
    browser.fill("#token", &format!("{ADMIN_TOKEN}\n")).await;
    browser.sees(".account", "admin").await;

    println!("\n| Review of {CHANGES} changes | HTML, KB | HTML arrived, ms | Loaded and painted | Slowest |");
    println!("|---|--:|--:|--:|--:|");
    let mut is_met = true;
    for (name, query) in
        [("Unified", ""), ("Side by side", "?view=split"), ("Page 200", "?page=200"), ("Searched", "?q=image")]
    {
        let mut openings: Vec<[f64; 3]> = Vec::new();
        for _ in 0..OPENINGS {
            browser.go("about:blank").await;
            browser.devtools("Network.clearBrowserCache", json!({})).await;
            browser.go(&format!("/repos/bench/large/pulls/1{query}")).await;
            openings.push(serde_json::from_value(browser.until(TIMINGS).await).unwrap());
            browser.counts(".card", 20).await;
        }
        let [[arrived, ..], [shown, _, slowest], [.., bytes]] =
            [0, 1, 2].map(|column| crate::spread(&openings.iter().map(|opening| opening[column]).collect::<Vec<_>>()));
        println!("| {name} | {:.0} | {arrived:.0} | {shown:.0} | {slowest:.0} |", bytes / 1000.0);
        is_met &= slowest < TARGET_MILLISECONDS && bytes < TARGET_BYTES;
    }
    browser.finish().await;
    is_met
}
