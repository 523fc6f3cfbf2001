//! Plans all the cases together, reviews the plan with the shipped RBAC, and lets the apply say what is true.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cases::{self, Case, PLANTED};
use super::{APPLY, PLAN, RBAC, findings, review};
use crate::job::Job;
use crate::lab::Lab;

const CONTENTS: &str = "kubectl get ns,cm,secret,svc,pvc,deploy,sts,sa,ingress,crd -A \
    -o jsonpath='{range .items[*]}{.metadata.uid} {.metadata.deletionTimestamp} {.spec} {.data}{\"\\n\"}{end}'";

/// What a team adds to the shipped roles: its own custom resources, and patches to Secrets.
const OWN_ROLE: &str = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: own}, rules: [\
    {apiGroups: [''], resources: [secrets], verbs: ['*']}, {apiGroups: [example.com], resources: ['*'], verbs: ['*']}]}";

/// Rules that several cases rightly raise beside the one that they test.
const ALSO_TRUE: [&str; 3] = ["network-exposure", "object-deleted", "reverts-drift"];

fn put(job: &Job, cases: &[Case], stage: fn(&Case) -> &Vec<Value>) {
    let objects: Vec<&Value> = cases.iter().flat_map(stage).collect();
    let (first, rest): (Vec<&Value>, Vec<&Value>) =
        objects.iter().partition(|it| it["kind"] == "Namespace" || it["kind"] == "CustomResourceDefinition");
    for items in [first, rest].into_iter().filter(|items| !items.is_empty()) {
        job.write("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        job.run(
            "kubectl apply --validate=false --server-side --force-conflicts --field-manager=someone -f objects.json",
        )
        .expect(0);
    }
}

fn write_code(job: &Job, cases: &[Case], side: fn(&Case) -> &Vec<(&'static str, Value)>) {
    let mut resources = json!({});
    for case in cases {
        for (at, (resource_type, body)) in side(case).iter().enumerate() {
            resources[resource_type][format!("{}-{at}", case.name)] = body.clone();
        }
    }
    let providers = json!({"kubectl": {"source": "alekc/kubectl"}});
    job.write(
        "main.tf.json",
        json!({"terraform": {"required_providers": providers}, "provider": {"kubectl": {"alias": "other"}}, "resource": resources}).to_string(),
    );
}

/// The first error of each address whose apply fails.
fn apply(job: &Job) -> BTreeMap<String, String> {
    let mut errors = BTreeMap::new();
    for line in job.run("terraform apply -input=false -json tfplan").output.lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        let (hook, diagnostic) = (&event["hook"], &event["diagnostic"]);
        let failed = hook["resource"]["addr"].as_str().filter(|_| event["type"] == "apply_errored");
        if let Some(address) = failed.or(diagnostic["address"].as_str().filter(|_| diagnostic["severity"] == "error")) {
            errors.insert(address.to_owned(), format!("{} {}", diagnostic["summary"], diagnostic["detail"]));
        }
    }
    errors
}

#[test]
fn the_review_foresees_what_the_apply_meets_and_changes_nothing() {
    let (mut job, cases) = (Job::new(""), cases::all());
    let lab = Lab::start(&mut job);
    job.write("chart/Chart.yaml", "apiVersion: v2\nname: object\nversion: 1.0.0\n");
    job.write("chart/templates/all.yaml", "{{ range .Values.objects }}\n---\n{{ toYaml . }}\n{{ end }}\n");
    put(&job, &cases, |case| &case.outside);
    job.write("own.yaml", OWN_ROLE);
    job.run(&format!(
        "kubectl apply -f {RBAC} -f own.yaml && kubectl create clusterrolebinding own --clusterrole=own --user=reviewer"
    ))
    .expect(0);
    job.run("helm install app ./chart -n release-taken").expect(0);
    write_code(&job, &cases, |case| &case.before);
    job.run(APPLY).expect(0);
    put(&job, &cases, |case| &case.between);
    job.run("kubectl wait -A --all --for=jsonpath='{.status.used}' resourcequota --timeout=60s").expect(0);
    job.run("kubectl wait -n claim-fixed --all --for=jsonpath='{.status.phase}'=Bound pvc --timeout=60s").expect(0);
    write_code(&job, &cases, |case| &case.after);
    job.run(PLAN).expect(0);

    let contents = job.run(CONTENTS).expect(0).output;
    let by_reading = review(&job, "--render --cluster --context reviewer --context other=reviewer");
    let reads = lab.audit_log();
    let report = review(&job, "--render --cluster-dry-run --context reviewer --context other=reviewer");
    assert_eq!(review(&job, "--render --cluster-dry-run --context reviewer --context other=reviewer"), report);
    assert_eq!(job.run(CONTENTS).output, contents);

    let is_read = |event: &Value| event["verb"] == "get" || event["verb"] == "list";
    let uri = |event: &Value| event["requestURI"].as_str().unwrap().to_owned();
    assert!(reads.len() > cases.len() && reads.iter().all(is_read));
    let (reads, writes): (Vec<Value>, Vec<Value>) = lab.audit_log().into_iter().partition(is_read);
    for verb in ["create", "update", "patch", "delete"] {
        assert!(writes.iter().any(|event| event["verb"] == verb), "no {verb} was tried");
    }
    for event in &writes {
        assert!(uri(event).contains("?dryRun=All") && event["objectRef"]["subresource"].is_null(), "{event}");
        assert!(!event["responseStatus"].to_string().contains("only send dry runs"), "{event}");
    }
    assert!(reads.iter().filter(|event| event["verb"] == "list").all(|event| uri(event).contains("limit=500")));
    assert!(
        reads.iter().all(|event| !uri(event).starts_with("/api/v1/secrets") && !uri(event).starts_with("/api/v1/pods"))
    );
    for secret in PLANTED {
        assert!(!format!("{report}{by_reading}").contains(secret), "{secret} is shown");
    }

    let (errors, mut faults) = (apply(&job), Vec::new());
    for case in &cases {
        let is_own = |address: &str| {
            address.split_once('.').and_then(|(_, name)| name.rsplit_once('-')).is_some_and(|it| it.0 == case.name)
        };
        let error = errors.iter().find(|(address, _)| is_own(address));
        for (flag, report, is_complete) in [("dry runs", &report, true), ("reads", &by_reading, !case.needs_dry_run)] {
            let mut changes =
                report["changes"].as_array().unwrap().iter().filter(|it| is_own(it["address"].as_str().unwrap()));
            let (fails, found) = (changes.any(|change| change["effect"] == "fails"), findings(report, is_own));
            let is_said =
                |words: &&str| found.iter().any(|finding| words.split('…').all(|part| finding.contains(part)));
            let is_expected = |finding: &String| {
                let rule = finding.split([' ', ':']).nth(1).unwrap();
                finding.starts_with("note")
                    || ALSO_TRUE.contains(&rule)
                    || case.says.iter().any(|words| words.contains(rule))
            };
            let is_right = match case.says.as_slice() {
                _ if !is_complete => !fails || error.is_some(),
                says if (fails || says.iter().any(|words| words.contains("…may fail…"))) != error.is_some() => {
                    false
                }
                [] => found.iter().all(|finding| finding.starts_with("note")),
                says => says.iter().all(is_said) && found.iter().all(is_expected),
            };
            faults.extend(
                (!is_right).then(|| format!("{}, with {flag}: {error:?}\n  {}", case.name, found.join("\n  "))),
            );
        }
    }
    assert!(faults.is_empty(), "{}\n{:#}", faults.join("\n"), report["sources"]);
}
