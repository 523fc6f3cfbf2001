//! Managing API tokens with `kubeplan token`.

use kubeplan_testkit::{ADMIN_TOKEN, TestServer};

use crate::job::Job;

#[tokio::test]
async fn a_token_is_made_used_listed_and_revoked() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    job.run("kubeplan token create jenkins --repo acme/infra,acme/other --expires-in-days 7 > secret").expect(0);
    let row = || job.run("kubeplan token list").expect(0).output.lines().nth(1).unwrap().to_owned();
    assert!(row().contains("jenkins  upload  acme/infra,acme/other") && row().ends_with("never"), "{}", row());

    job.upload("plan.json --token-file secret").expect(0);
    assert!(!row().contains("never"));
    job.run("kubeplan token list --token-file secret").expect_failure("admin token");

    job.run(&format!("kubeplan token revoke {}", row().split(' ').next().unwrap())).expect(0);
    job.upload("plan.json --token-file secret").expect_failure("revoked");
}

#[tokio::test]
async fn on_the_servers_machine_it_needs_no_settings_of_its_own() {
    let server = TestServer::start().await;
    let mut job = Job::new("");
    let address = server.url.trim_start_matches("http://");
    job.set(&[("KUBEPLAN_TOKEN", ""), ("KUBEPLAN_LISTEN", address), ("KUBEPLAN_DATA_DIR", "data")]);
    job.run("kubeplan token list").expect_failure("admin token");
    job.write("data/admin-token", ADMIN_TOKEN);
    job.run("kubeplan token list").expect(0);
}
