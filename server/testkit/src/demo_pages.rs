//! Starts the demo and lists one page of every kind, for the accessibility tests and the screenshots.

use crate::{Browser, TestServer};

const SHOP: &str = "/repos/example/shop";

/// Wide and narrow, light and dark.
pub const VIEWPORTS: [(u32, &str); 4] = [(1360, "light"), (1360, "dark"), (375, "light"), (375, "dark")];

/// The demo, a browser that is signed in to it, and a name and a path for each of its pages.
pub async fn demo_pages() -> (TestServer, Browser, Vec<(&'static str, String)>) {
    let server = TestServer::builder().tune(|settings| settings.demo = true).start().await;
    let browser = Browser::start(&server.url).await;
    browser.go(&server.sign_in_link().await).await;

    let pull = |rest: &str| format!("{SHOP}/pulls/{rest}");
    browser.go(&pull("147")).await;
    let links =
        "['.card a[href*=objects]', '.footer a[href^=\"/plans\"]'].map(link => document.querySelector(link).pathname)";
    let [object, plan]: [String; 2] = serde_json::from_value(browser.eval(links).await).unwrap();
    let change = format!("{plan}/changes/{}", object.rsplit('/').next().unwrap());
    let pages = vec![
        ("sign-in", "/login".into()),
        ("inbox", "/".into()),
        ("review", pull("148")),
        ("review-acknowledged", pull("143")),
        ("review-secrets", pull("144")),
        ("review-side-by-side", pull("145?view=split")),
        ("review-drift", pull("150")),
        ("review-map", pull("151")),
        ("review-chart", "/repos/example/platform/pulls/64".into()),
        ("review-applied", pull("137")),
        ("review-apply-failed", pull("142")),
        ("review-refused", pull("152")),
        ("pushes", pull("148/pushes")),
        ("comparison", pull("148/compare")),
        ("plan", plan),
        ("whole-object", change),
        ("object-history", object),
        ("objects", format!("{SHOP}/objects")),
        ("repositories", "/repos".into()),
        ("repository", SHOP.into()),
        ("acknowledgements", format!("{SHOP}/acknowledgements")),
        ("settings", format!("{SHOP}/settings")),
        ("try", "/try".into()),
        ("rules", "/rules".into()),
        ("help", "/help".into()),
        ("api", "/docs/api".into()),
        ("setup", "/setup".into()),
        ("not-found", "/absent".into()),
    ];
    (server, browser, pages)
}
