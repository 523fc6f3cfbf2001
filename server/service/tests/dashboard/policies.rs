//! A repository's own policies on the dashboard.

use crate::support::{PULL, Team, assert_has, setting};

const CONFIG: &str = "
enforce: [policy/frozen]
policies:
  - missing/
  - {name: frozen, deny: \"kubeplan.name == 'frozen'\", message: <b>Ask first</b>}
  - {name: quiet, warn: 'false'}
";

#[tokio::test]
async fn a_violation_leads_to_its_policy_which_says_how_often_it_fired() {
    let team = Team::new().await;
    team.repository.set_config(CONFIG);
    team.server.wait_until_idle().await;
    team.upload("prod", setting(&[("frozen", "new"), ("other", "new")])).await;
    let browser = team.browser("writer", PULL).await;
    browser.sees(".card .finding-foot", "nobody can acknowledge").await;
    browser.click(".card .finding-head a").await;
    for words in ["policy/frozen", "Enforced", "1 finding in 90 days", "<b>Ask first</b>"] {
        browser.sees(".own-policies :target", words).await;
    }
    browser.sees(".own-policies li:last-child", "0 findings").await;
    browser.sees(".own-policies .notice", "No policy was read from missing").await;
    assert_eq!(browser.violations().await, [""; 0]);
    browser.finish().await;

    assert_has(&team.sign_in("reader").await.page("/rules").await, "policy/frozen");
    team.github.add_repository("acme/other").grant("stranger", "read");
    team.server.wait_until_idle().await;
    assert!(!team.sign_in("stranger").await.page("/rules?repo=acme/infra").await.contains("frozen"));
    assert_has(&team.server.anonymous().get("/static/kubeplan.schema.json").await.expect(200).text, "\"enforce\"");
}
