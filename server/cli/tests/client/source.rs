//! Each finding's file and line: on the terminal, in SARIF, in the comment and as an annotation.

use kubeplan_testkit::FakeGitHub;
use serde_json::{Value, json};

use crate::job::{Job, assert_has};

/// The container `app` becomes privileged, which is on the line that says `privileged`.
const POD: &str = "\
# A comment
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - name: proxy
      image: proxy:1
      securityContext: {privileged: false}
    - name: app
      image: app:1
      securityContext:
        privileged: true
";

const COMMIT_ALL: &str = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm code";

/// A plan that creates one resource. `module.NAME` in the address is a call of `./NAME`, or of a registry's module `remote`.
fn plan(address: &str, after: Value) -> String {
    let plain = address.split('[').next().unwrap();
    let parts: Vec<&str> = plain.split('.').collect();
    let (calls, block) = parts.split_at(parts.len() - 2);
    let mut module = json!({"resources": [{"address": block.join("."), "mode": "managed", "type": block[0]}]});
    for name in calls.chunks(2).rev().map(|call| call[1]) {
        let source = if name == "remote" { "acme/pod/kubernetes".into() } else { format!("./{name}") };
        module = json!({"module_calls": {name: {"source": source, "module": module}}});
    }
    let change = json!({"address": address, "mode": "managed", "type": block[0], "change": {"actions": ["create"], "after": after}});
    json!({"format_version": "1.2", "resource_changes": [change], "configuration": {"root_module": module}}).to_string()
}

fn location(job: &Job, rule: &str) -> String {
    let report: Value =
        serde_json::from_str(&job.run("kubeplan review plan.json --format json").expect(0).output).unwrap();
    let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule);
    let location = &finding.unwrap_or_else(|| panic!("no {rule} in {report:#}"))["location"];
    location["file"].as_str().map(|file| format!("{file}:{}", location["line"])).unwrap_or_default()
}

fn pod_job(address: &str) -> Job {
    let job = Job::new("");
    job.write("plan.json", plan(address, json!({"yaml_body": POD})));
    job.write("pod.yaml", POD);
    job
}

fn block(body: &str) -> String {
    format!("# The pod\nresource \"kubectl_manifest\" \"web\" {{\n{body}\n}}\n")
}

#[test]
fn the_line_is_found_through_heredocs_files_and_locals_and_never_guessed() {
    let job = pod_job("kubectl_manifest.web[\"pod.yaml\"]");
    job.write("windows.yaml", format!("\u{feff}{}", POD.replace('\n', "\r\n")));
    job.write("two.yaml", format!("{POD}---\n{POD}"));
    job.write("pod.tftpl", POD.replace("app:1", "${image}"));
    job.write("loop.tftpl", format!("# %{{ if true }}\n{POD}# %{{ endif }}"));
    let indented: String = POD.lines().map(|line| format!("    {line}\n")).collect();
    let object = "yaml_body = yamlencode({ spec = { containers = [\n{ name = \"proxy\" },\n{ name = \"app\"\nsecurityContext = var.context }] } })";
    let cases = [
        (block(&format!("yaml_body = <<-YAML\n{indented}  YAML")), "main.tf:16"),
        (format!("\u{feff}{}", block(&format!("yaml_body = <<YAML\n{POD}YAML")).replace('\n', "\r\n")), "main.tf:16"),
        (block("yaml_body = file(\"${path.module}/pod.yaml\")"), "pod.yaml:13"),
        (block("yaml_body = file(\"windows.yaml\")"), "windows.yaml:13"),
        (block("yaml_body = local.pod") + "locals {\n pod = templatefile(\"pod.tftpl\", {})\n}\n", "pod.tftpl:13"),
        (block("for_each = fileset(\".\", \"p*.yaml\")\nyaml_body = file(each.value)"), "pod.yaml:13"),
        (block(object), "main.tf:6"),
        (block("for_each = var.files\nyaml_body = file(each.value)"), "main.tf:2"),
        (block("yaml_body = file(\"two.yaml\")"), "main.tf:2"),
        (block("yaml_body = templatefile(\"loop.tftpl\", {})"), "main.tf:2"),
        (block("yaml_body = local.a") + "locals {\n a = local.a\n}\n", "main.tf:2"),
        (block("") + &block(""), ""),
        (block("") + "resource \"other\" \"stack\" {}\n", ""),
        ("not { terraform".into(), ""),
    ];
    for (code, expected) in cases {
        job.write("main.tf", &code);
        assert_eq!(location(&job, "privilege-escalation"), expected, "{code}");
    }
}

#[test]
fn a_local_module_is_followed_and_a_remote_one_is_named_by_its_call() {
    let job = pod_job("module.outer.module.inner.kubectl_manifest.web");
    job.write("main.tf", "module \"outer\" {}\n");
    job.write("outer/calls.tf", "\nmodule \"inner\" {}\n");
    job.write("outer/inner/web.tf", block("yaml_body = file(\"${path.module}/../../pod.yaml\")"));
    assert_eq!(location(&job, "privilege-escalation"), "pod.yaml:13");

    job.write("plan.json", plan("module.outer.module.remote.kubectl_manifest.web", json!({"yaml_body": POD})));
    job.write("outer/calls.tf", "\nmodule \"remote\" {}\n");
    assert_eq!(location(&job, "privilege-escalation"), "outer/calls.tf:2");
}

#[test]
fn a_file_outside_the_repository_is_not_read() {
    let job = pod_job("kubectl_manifest.web");
    job.write("infra/main.tf", block("yaml_body = file(\"../pod.yaml\")"));
    let ran = job.run("cd infra; git init -q; kubeplan review ../plan.json").expect(0);
    assert_has(&ran.output, &["At main.tf:2, in kubectl_manifest.web"]);
}

#[test]
fn the_code_of_another_environment_or_with_an_unread_override_gives_no_line() {
    let job = pod_job("kubectl_manifest.web");
    for environment in ["prod", "staging"] {
        job.write(&format!("{environment}/main.tf"), block("yaml_body = file(\"pod.yaml\")"));
        job.write(&format!("{environment}/pod.yaml"), POD);
    }
    let has_line = |flags: &str| {
        job.run(&format!("cd prod; kubeplan review ../plan.json {flags}")).expect(0).output.contains("pod.yaml:13")
    };
    assert!(!has_line("") && has_line("--chdir ."));
    job.write("prod/.terraform/modules", "");
    assert!(has_line(""));
    job.write("prod/pod.yaml", POD.replace("privileged: true", "privileged: false"));
    assert!(!has_line(""));
    job.write("prod/pod.yaml", POD);
    job.write("prod/a_override.tf.json", "{}");
    assert!(!has_line(""));
}

#[test]
fn a_typed_resources_block_is_chosen_by_its_name() {
    let job = Job::new("");
    let container =
        |name, privileged| json!({"name": name, "image": "a:1", "security_context": [{"privileged": privileged}]});
    let pod = json!({"metadata": [{"name": "web"}], "spec": [{"container": [container("proxy", false), container("app", true)]}]});
    job.write("plan.json", plan("kubernetes_pod_v1.web", pod));
    let code = |second: &str| {
        let first = "container {\nname = \"proxy\"\nsecurity_context { privileged = false }\n}";
        format!("resource \"kubernetes_pod_v1\" \"web\" {{\nspec {{\n{first}\n{second}\n}}\n}}\n")
    };
    job.write("main.tf", code("container {\nname = \"app\"\nsecurity_context {\nprivileged = true\n}\n}"));
    assert_eq!(location(&job, "privilege-escalation"), "main.tf:10");
    job.write("main.tf", code("dynamic \"container\" {}"));
    assert_eq!(location(&job, "privilege-escalation"), "main.tf:1");
}

#[test]
fn a_releases_value_is_found_in_the_last_file_that_sets_it() {
    let job = Job::new("");
    let values = "auth:\n  user: app\n  password: Zr7aQ-plain-91xk\n";
    job.write("plan.json", plan("helm_release.db", json!({"name": "db", "chart": "db", "values": [values]})));
    job.write("a.yaml", values);
    job.write("b.yaml", format!("replicas: 1\n{values}"));
    job.write("merging.yaml", "base: &base {a: b}\nauth: {<<: *base}\n");
    job.write("c.yaml", "auth: {user: other}\n");
    let cases = [
        ("values = [file(\"a.yaml\"), file(\"b.yaml\"), file(\"c.yaml\")]", "b.yaml:4"),
        ("values = [file(\"a.yaml\"), var.more]", "main.tf:1"),
        ("values = [file(\"a.yaml\"), yamlencode({ (var.key) = {} })]", "main.tf:1"),
        ("values = [file(\"a.yaml\"), file(\"merging.yaml\")]", "main.tf:1"),
        ("values = [file(\"a.yaml\")]\nset = [\n{ name = \"auth.password\" }]", "main.tf:4"),
    ];
    for (body, expected) in cases {
        job.write("main.tf", format!("resource \"helm_release\" \"db\" {{\n{body}\n}}\n"));
        assert_eq!(location(&job, "plaintext-secret"), expected, "{body}");
    }
}

#[test]
fn sarif_names_the_line_from_the_root_of_the_repository() {
    let job = pod_job("kubectl_manifest.web");
    job.write("my stack/main.tf", block(""));
    let ran = job.run("git init -q; cd 'my stack'; kubeplan review ../plan.json --format sarif").expect(0);
    let run = &serde_json::from_str::<Value>(&ran.output).unwrap()["runs"][0];
    let result = &run["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["privilege-escalation", "error"]);
    let expected = json!({"artifactLocation": {"uri": "my%20stack/main.tf"}, "region": {"startLine": 2}});
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
}

#[tokio::test]
async fn a_committed_line_is_linked_and_is_annotated_only_if_the_jobs_commit_has_it() {
    let github = FakeGitHub::start();
    let pull = github.add_repository("acme/infra").open_pull("alice", &["main.tf"]);
    let mut job = Job::on_github(&github, &pull);
    job.write("plan.json", plan("kubectl_manifest.web", json!({"yaml_body": POD})));
    job.write("a,b.yaml", POD);
    job.write("main.tf", block("yaml_body = file(\"a,b.yaml\")"));
    let commit = job.run(&format!("git init -q; {COMMIT_ALL}; git rev-parse HEAD")).expect(0).output.trim().to_owned();

    // The checkout's commit is not the pull request's head.
    let ran = job.run("kubeplan comment plan.json").expect(1);
    assert_has(&pull.job_comments()[0].body, &[&format!("/acme/infra/blob/{commit}/a%2Cb.yaml#L13)")]);
    assert!(!ran.errors.contains("::error"), "{ran:#?}");

    job.start_for_push(&commit);
    let annotation = "\n::error file=a%2Cb.yaml,line=13,title=kubeplan privilege-escalation::";
    assert_has(&job.run("kubeplan comment plan.json").expect(0).errors, &[annotation, "%0A%0AWhat to do: "]);
    job.write("a,b.yaml", format!("\n{POD}"));
    assert!(!job.run("kubeplan comment plan.json").expect(0).errors.contains("::error"));
}
