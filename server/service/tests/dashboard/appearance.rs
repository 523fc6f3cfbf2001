//! Every page of the demo is accessible, in light and dark, and fits a phone.

use kubeplan_testkit::{VIEWPORTS, demo_pages};

#[tokio::test]
async fn axe_finds_nothing_and_no_page_overflows() {
    let ((_server, browser, pages), mut problems) = (demo_pages().await, Vec::new());
    for (name, path) in pages {
        browser.go(&path).await;
        assert_eq!(browser.texts("h1").await == ["Not Found"], name == "not-found", "{name}");
        browser.eval("document.querySelectorAll('details').forEach(fold => fold.open = true)").await;
        // Colours do not depend on the width, so two of the four looks show everything.
        for (width, scheme) in [VIEWPORTS[0], VIEWPORTS[3]] {
            browser.set_viewport(width, scheme).await;
            let mut found = browser.violations().await;
            if browser.eval("document.documentElement.scrollWidth > innerWidth").await == true {
                found.push("the page is wider than the window".into());
            }
            problems.extend(found.iter().map(|problem| format!("{name}, {width} px, {scheme}: {problem}")));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
    browser.finish().await;
}
