//! From a pull request to its apply, with real Terraform, OpenTofu and Helm, a real API server, and the fake GitHub.
//! `cluster` tests what the review learns from that API server.
//!
//! Each test starts a lab of its own with `server/conformance/cluster`, which needs Linux and `micromamba`.

mod cluster;
#[path = "../client/job.rs"]
#[allow(dead_code, reason = "the client's tests use the rest")]
mod job;
mod lab;
#[path = "../client/stub_server.rs"]
#[allow(dead_code, reason = "the client's tests use the rest")]
mod stub_server;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_testkit::TestServer;

use job::{Job, assert_has, offered_acknowledgements};
use lab::Lab;
use stub_server::StubServer;

const PASSWORDS: [&str; 3] = ["Planted-Old-7Qx2", "Planted-New-9Zk4", "Planted-Odd-3Vb8"];
const KEY: &str = "0123456789abcdef0123456789abcdef";
const PLAN: &str = "terraform plan -input=false -out tfplan >/dev/null";

#[track_caller]
fn assert_no_secret(text: &str) {
    for password in PASSWORDS {
        let encoded = BASE64_STANDARD.encode(password);
        assert!(!text.contains(password) && !text.contains(&encoded[..16]), "{password} is in:\n{text}");
    }
}

/// Version 2 of the chart drops the claim, and so loses its data.
fn write_chart(job: &Job, version: &str) {
    job.write("store/Chart.yaml", format!("apiVersion: v2\nname: store\nversion: {version}\n"));
    job.write("store/templates/all.yaml", include_str!("store.yaml"));
}

#[tokio::test]
async fn a_chart_upgrade_goes_from_its_comment_to_its_apply_and_no_secret_leaves_the_job() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository("acme/infra");
    repository.grant("bob", "write");
    let pull = repository.open_pull("alice", &["main.tf"]);
    let (to_server, to_github) = (StubServer::proxy(&server.url), StubServer::proxy(github.url()));
    let mut job = Job::on_github(&github, &pull);
    let _lab = Lab::start(&mut job);
    job.set(&[("GITHUB_API_URL", &format!("{}/api/v3", to_github.url)), ("KUBEPLAN_FINGERPRINT_KEY", KEY)]);

    job.write("main.tf", include_str!("release.tf"));
    write_chart(&job, "1.0.0");
    job.set(&[("TF_VAR_password", PASSWORDS[0]), ("TF_VAR_chart_version", "1.0.0")]);
    job.run("git init -qb main && git add store main.tf && git -c user.name=a -c user.email=a@example.com commit -qm Install").expect(0);
    job.run("terraform init -input=false && terraform apply -input=false -auto-approve").expect(0);

    write_chart(&job, "2.0.0");
    job.set(&[("TF_VAR_password", PASSWORDS[1]), ("TF_VAR_chart_version", "2.0.0")]);
    job.run(&format!("{PLAN} && kubeplan comment tfplan --render")).expect(1);
    assert_has(&pull.job_comments()[0].body, &["PersistentVolumeClaim `store/data`", "data-loss", "store:2.0.0"]);

    job.set(&[
        ("KUBEPLAN_SERVER", &to_server.url),
        ("KUBEPLAN_TOKEN", &repository.actions_token(&pull.merge_ref(), &server.url)),
    ]);
    job.run("kubeplan upload tfplan --render").expect(0);
    server.wait_until_idle().await;
    assert_eq!(pull.check().state(), "failure");
    pull.comment("bob", &offered_acknowledgements(&pull.bot_comment()));
    server.wait_until_idle().await;
    assert_eq!(pull.check().state(), "success");
    job.run(&format!("{PLAN} && kubeplan comment tfplan --render")).expect(0);

    job.start_for_push(&pull.merge());
    job.run("git -c user.name=a -c user.email=a@example.com commit -qam Upgrade").expect(0);
    job.set(&[("KUBEPLAN_TOKEN", &repository.actions_token("refs/heads/main", &server.url))]);
    let refused =
        job.run(&format!("TF_VAR_password={} {PLAN} && kubeplan verify tfplan --render", PASSWORDS[2])).expect(1);
    assert_has(&refused.output, &["Helm release `store/store` gets other values than were approved", "password"]);
    job.run("sed -i 's/<2.0.0/<3.0.0/' store/templates/all.yaml").expect(0);
    let kept = job.run(&format!("{PLAN} && kubeplan verify tfplan --render")).expect(1);
    assert_has(&kept.output, &["PersistentVolumeClaim `store/data` was approved to be removed"]);
    write_chart(&job, "2.0.0");
    job.run(
        "kubectl -n store scale deployment store --replicas 4 && kubectl -n store rollout restart deployment store",
    )
    .expect(0);
    let verified = job.run(&format!("{PLAN} && kubeplan verify tfplan --render")).expect(0);
    assert!(!verified.output.contains("without its chart"), "{verified:#?}");

    let applied = job.run("terraform apply -input=false -json tfplan | kubeplan applied - --plan tfplan").expect(0);
    assert_has(&applied.output, &["helm_release.store: updating", "Apply complete!"]);
    assert_has(&job.run("kubectl -n store get deployment store -o yaml").output, &["image: store:2.0.0"]);
    server.wait_until_idle().await;
    assert_has(&pull.bot_comments()[1].body, &["### kubeplan: applied"]);
    assert_has(&server.get("/repos/acme/infra/pulls/1").await.text, &["Verified", "Applied", "planned outage"]);
    assert_eq!(server.get("/api/v1/repos/acme/infra/accuracy").await.json()["successes_predicted"], 1);

    let sent = to_server.everything_sent();
    assert_has(&sent, &["/reports?", "/verifications?", "/applies?", "store:2.0.0"]);
    for text in [
        sent,
        to_github.everything_sent(),
        server.database.dump().await,
        job.read("summary"),
        format!("{refused:?}{applied:?}"),
    ] {
        assert_no_secret(&text);
    }
}

#[test]
fn scaling_restarts_and_a_retry_after_a_failed_apply_all_verify() {
    let mut job = Job::new("");
    let _lab = Lab::start(&mut job);
    job.set(&[("KUBEPLAN_FINGERPRINT_KEY", KEY)]);
    for program in ["terraform", "tofu"] {
        job.write(&format!("{program}/main.tf"), include_str!("workloads.tf"));
        let run = |release: u8, script: &str| {
            let variables = format!(
                "TF_VAR_namespace={program} TF_VAR_release={release} TF_VAR_password={}",
                PASSWORDS[usize::from(release) - 1]
            );
            job.run(&format!(
                "cd {program}; export {variables}; {}",
                script.replace("terraform ", &format!("{program} "))
            ))
        };
        let verify = format!("{PLAN} && kubeplan verify tfplan --against approved.json");
        let apply = "terraform apply -input=false -json tfplan | kubeplan applied - --plan tfplan";
        run(1, "kubectl create namespace $TF_VAR_namespace; terraform init -input=false && terraform apply -input=false -auto-approve").expect(0);
        run(2, &format!("{PLAN} && kubeplan review tfplan --format json > approved.json")).expect(0);

        run(2, "sleep 1; kubectl -n $TF_VAR_namespace scale deployment --all --replicas 7; kubectl -n $TF_VAR_namespace rollout restart deployment").expect(0);
        assert_has(&run(2, &verify).expect(0).output, &["was scaled outside Terraform", "known only after apply"]);

        // The name is taken, so the create fails. The Secret is made immutable, and that error quotes the whole patch.
        run(2, "kubectl -n $TF_VAR_namespace create configmap new; kubectl -n $TF_VAR_namespace patch secret login -p '{\"immutable\":true}'").expect(0);
        let failed = run(2, &format!("{PLAN}; {apply}")).expect(1);
        assert_has(
            &failed.output,
            &["already exists", "field is immutable", "kubernetes_deployment_v1.typed: updated"],
        );
        assert_has(&failed.errors, &["2 failed", "already changed", "1 never reached"]);
        assert_no_secret(&failed.output);

        run(2, "kubectl -n $TF_VAR_namespace delete configmap new").expect(0);
        assert_has(&run(2, &verify).expect(0).output, &["is already applied"]);
        run(2, "kubectl -n $TF_VAR_namespace set image deployment/typed app=hotfix:1").expect(0);
        assert_has(&run(2, &verify).expect(0).output, &["VERIFIED"]);
        run(2, "kubectl -n $TF_VAR_namespace set env deployment/typed HOTFIX=1").expect(0);
        assert_has(&run(2, &verify).expect(1).output, &["HOTFIX"]);
        run(3, &verify).expect(1);
    }
}
