//! Which cluster is asked, with which rights, and what the review says when the cluster cannot be asked.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{APPLY, PLAN, RBAC, findings, review};
use crate::job::{Job, assert_has};
use crate::lab::Lab;

const CODE: &str = r#"
variable "release" { default = 1 }

resource "kubernetes_config_map_v1" "kept" {
  metadata { name = "kept" }
}

resource "kubernetes_config_map_v1" "taken" {
  count = var.release - 1
  metadata { name = "taken" }
}

resource "kubernetes_secret_v1" "new" {
  count = var.release - 1
  metadata { name = "new" }
}
"#;

fn all_findings(report: &Value) -> String {
    findings(report, |_| true).join("\n")
}

fn kubeconfig(server: &str, user: Value) -> String {
    let cluster = json!({"server": server, "insecure-skip-tls-verify": true});
    let context = json!({"name": "other", "context": {"cluster": "c", "user": "u"}});
    json!({"current-context": "other", "contexts": [context], "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}]})
        .to_string()
}

#[test]
fn the_review_uses_the_rights_that_it_has_and_only_the_plans_cluster() {
    let mut job = Job::new("");
    let _lab = Lab::start(&mut job);
    job.write("main.tf", CODE);
    job.run(&format!("{APPLY} && kubectl create configmap taken && export TF_VAR_release=2 && {PLAN}")).expect(0);
    let taken = "danger name-collision: ConfigMap `default/taken` will fail";
    let gaps = |report: &Value| report["sources"]["clusters"][0]["not_looked_at"].to_string();

    let report = review(&job, "--cluster");
    assert_has(&all_findings(&report), &[taken]);
    assert_eq!(report["findings"][0]["rests_on"], "cluster");
    assert_eq!(
        report["sources"]["clusters"],
        json!([{"name": "lab", "version": "1.34", "confirmed": true, "dry_runs": 0, "not_looked_at": []}])
    );

    let report = review(&job, "--cluster-dry-run --context default=reviewer");
    assert_eq!((&report["verdict"], &report["sources"]["clusters"][0]["confirmed"]), (&json!("ok"), &json!(false)));
    assert_has(
        &gaps(&report),
        &["may not read `configmaps`", "ConfigMap `default/taken` and Secret `default/new`, because the credentials"],
    );

    job.run(&format!("kubectl apply -f {RBAC}/read.yaml")).expect(0);
    let report = review(&job, "--cluster-dry-run --context reviewer");
    assert_has(&all_findings(&report), &[taken]);
    assert_has(&gaps(&report), &["may not read `secrets`.", "No dry run judged Secret `default/new`"]);
    let text = job.run("kubeplan review plan.json --cluster --context reviewer").expect(0).output;
    assert_has(
        &text,
        &["Looked at the plan and the cluster `reviewer` (Kubernetes 1.34, no dry run).", "(from the cluster)"],
    );

    job.run(&format!("kubectl apply -f {RBAC}/dry-run.yaml")).expect(0);
    // The API server takes a moment to load a policy.
    job.run("for try in $(seq 100); do kubectl --context reviewer create configmap probe-$try 2>&1 | grep -q 'only send dry' && exit; sleep 0.2; done; exit 1").expect(0);
    assert_eq!(review(&job, "--cluster-dry-run --context reviewer")["sources"]["clusters"][0]["dry_runs"], 1);
    for write in [
        "delete configmap kept",
        "label configmap kept a=b",
        "create namespace own",
        "create secret generic own",
        "create clusterrole own --verb=get --resource=pods",
    ] {
        assert_has(
            &job.run(&format!("kubectl --context reviewer {write}")).expect(1).errors,
            &["may only send dry runs"],
        );
    }
    for write in
        ["delete validatingadmissionpolicybinding kubeplan-only-dry-runs", "create token default", "get secrets"]
    {
        assert_has(&job.run(&format!("kubectl --context reviewer {write}")).expect(1).errors, &["orbidden"]);
    }

    let view =
        |path: &str| job.run(&format!("kubectl config view --raw --minify -o jsonpath='{{{path}}}'")).expect(0).output;
    let (server, token) = (view(".clusters[0].cluster.server"), view(".users[0].user.token"));
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}});
    let with_plugin = |script: &str| {
        job.install("login", script);
        job.write(
            "other.yaml",
            kubeconfig(&server, json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "login"}})),
        );
        job.run("KUBE_CONFIG_PATH=other.yaml kubeplan review - --cluster --cluster-timeout 5 < plan.json").expect(0)
    };
    assert_has(
        &with_plugin(&format!("cat >/dev/null; echo '{credential}'")).output,
        &["name-collision", "the cluster `other`"],
    );
    let failed = with_plugin(&format!("echo '{credential}'; echo {token} >&2; exit 1"));
    assert_has(&failed.output, &["evidence-missing", "login failed"]);
    assert!(!format!("{failed:?}").contains(&token));
    assert_has(&with_plugin("exec sleep 20 >/dev/null").output, &["evidence-missing", "did not finish in time"]);

    // To the state, an object of the same name with another uid is as in another cluster.
    job.run("kubectl delete configmap kept && kubectl create configmap kept").expect(0);
    let report = review(&job, "--cluster-dry-run");
    assert_has(
        &all_findings(&report),
        &["danger evidence-missing", "another cluster than the plan did", "tried `lab`"],
    );
    assert!(!all_findings(&report).contains("name-collision") && report["sources"].is_null());
}

#[test]
fn a_cluster_that_is_away_slow_or_unknown_is_a_danger_and_the_review_goes_on() {
    let job = Job::new("");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    job.write("plan.json", crate::job::secret_plan("Planted-New-9Zk4"));
    for (address, reason) in
        [(silent.local_addr().unwrap(), "did not answer in time"), (closed, "could not be reached")]
    {
        job.write("config", kubeconfig(&format!("https://{address}"), json!({"token": "t"})));
        let text = job
            .run("KUBE_CONFIG_PATH=config kubeplan review plan.json --cluster --cluster-timeout 1 --fail-on danger")
            .expect(1);
        assert_has(
            &text.output,
            &["[evidence-missing] The cluster could not be asked", reason, "Secret shop/db: replaced"],
        );
    }
    assert_has(&all_findings(&review(&job, "--cluster")), &["danger evidence-missing", "lead to no kubeconfig"]);
    assert!(!all_findings(&review(&job, "")).contains("evidence-missing"));
    job.run("kubeplan review plan.json --context prod").expect_failure("--cluster");
}
