//! Which cluster is chosen for a plan. Choosing connects to nothing.

use kubeplan_engine::Config;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::choose;
use crate::Options;

struct Job {
    folder: TempDir,
    options: Options,
    plan: Json,
}

impl Job {
    /// Its plan creates one ConfigMap. The file `config` has the contexts `staging`, which is current, and `prod`.
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = Options { folders: vec![folder.path().into()], ..Options::default() };
        options.variables.insert("HOME".into(), folder.path().display().to_string());
        let plan = json!({"format_version": "1.2", "resource_changes": [], "configuration": {"provider_config": {}}});
        let job = Job { folder, options, plan }.with_resource("kubernetes_config_map_v1", None);
        job.write("config", json!({"token": "t"}));
        job
    }

    fn write(&self, name: &str, user: Json) {
        let context = |name: &str| json!({"name": name, "context": {"cluster": name, "user": "ci"}});
        let cluster =
            |name: &str, port: u16| json!({"name": name, "cluster": {"server": format!("https://127.0.0.1:{port}")}});
        let kubeconfig = json!({
            "current-context": "staging",
            "contexts": [context("staging"), context("prod")],
            "clusters": [cluster("staging", 1), cluster("prod", 2)],
            "users": [{"name": "ci", "user": user}],
        });
        std::fs::write(self.folder.path().join(name), kubeconfig.to_string()).unwrap();
    }

    fn with_resource(mut self, resource_type: &str, uid: Option<&str>) -> Self {
        let side = json!({"name": "a", "metadata": [{"name": "a", "uid": uid}]});
        let change = json!({"actions": [if uid.is_some() { "update" } else { "create" }], "before": uid.map(|_| &side), "after": side});
        let all = self.plan["resource_changes"].as_array_mut().unwrap();
        all.push(json!({"address": format!("{resource_type}.r{}", all.len()), "mode": "managed", "type": resource_type, "change": change}));
        self
    }

    fn provider(mut self, name: &str, expressions: Json) -> Self {
        self.plan["configuration"]["provider_config"][name] = json!({"name": name, "expressions": expressions});
        self
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.options.variables.insert(name.into(), value.into());
        self
    }

    /// The context or the host, or else why there is none.
    fn chosen(&self) -> String {
        let requests = kubeplan_engine::clusters_to_ask(self.plan.to_string().as_bytes(), &Config::default()).unwrap();
        match tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap()
            .block_on(choose(&requests[0], &self.options))
        {
            Ok(target) => format!("{}{}", target.name, if target.is_guess { ", as a guess" } else { "" }),
            Err(missing) => missing.reason,
        }
    }
}

fn constant(value: impl Into<Json>) -> Json {
    json!({"constant_value": value.into()})
}

fn refers(references: &[&str]) -> Json {
    json!({"references": references})
}

const UNKNOWN: &str = "lead to no kubeconfig";

#[test]
fn a_provider_without_settings_reads_only_its_own_variables() {
    assert!(Job::new().variable("KUBECONFIG", "config").chosen().contains(UNKNOWN));
    assert_eq!(Job::new().variable("KUBE_CONFIG_PATH", "config").chosen(), "staging");
    assert_eq!(Job::new().variable("KUBE_CONFIG_PATHS", "absent:config").variable("KUBE_CTX", "prod").chosen(), "prod");
}

#[test]
fn constants_and_variables_of_the_block_name_the_context() {
    let block = |context| json!({"config_path": constant("~/config"), "config_context": context});
    assert_eq!(Job::new().provider("kubernetes", block(constant("prod"))).chosen(), "prod");
    let mut job = Job::new().provider("kubernetes", block(refers(&["var.context"])));
    job.plan["variables"] = json!({"context": {"value": "prod"}});
    assert_eq!(job.chosen(), "prod");
}

#[test]
fn a_hidden_context_is_guessed_only_where_the_state_can_confirm_it() {
    let block = json!({"config_path": constant("config"), "config_context": refers(&["local.context"])});
    let mut job = Job::new().provider("kubernetes", block);
    assert!(job.chosen().contains(UNKNOWN));
    job = job.with_resource("kubernetes_config_map_v1", Some("1f"));
    assert_eq!(job.chosen(), "staging, as a guess");
    job.options.contexts.insert(None, "prod".into());
    assert_eq!(job.chosen(), "prod");
    job.options.contexts.insert(None, "prd".into());
    assert_eq!(job.chosen(), "no kubeconfig has the context `prd`");
}

#[test]
fn a_host_from_a_modules_output_finds_its_context_or_uses_the_states_token() {
    let host = refers(&["module.eks.endpoint", "module.eks"]);
    let token = refers(&["data.aws_eks_cluster_auth.this.token", "data.aws_eks_cluster_auth.this"]);
    let mut job = Job::new().provider("kubernetes", json!({"host": host, "token": token}));
    let output = refers(&["aws_eks_cluster.this[0].endpoint", "aws_eks_cluster.this[0]", "aws_eks_cluster.this"]);
    job.plan["configuration"]["root_module"] =
        json!({"module_calls": {"eks": {"module": {"outputs": {"endpoint": {"expression": output}}}}}});
    job.plan["prior_state"] = json!({"values": {"root_module": {"resources": [
        {"address": "module.eks.aws_eks_cluster.this[0]", "values": {"endpoint": "127.0.0.1:2"}},
        {"address": "data.aws_eks_cluster_auth.this", "mode": "data", "values": {"token": "k8s-aws-v1.abc"}},
    ]}}});
    assert_eq!(job.chosen(), "127.0.0.1");
    assert_eq!(job.variable("KUBECONFIG", "config").chosen(), "prod");
}

#[test]
fn the_jobs_token_never_goes_to_a_host_that_only_the_plan_names() {
    let job = Job::new().variable("KUBE_TOKEN", "t").variable("KUBE_HOST", "https://127.0.0.1:3");
    assert_eq!(job.chosen(), "127.0.0.1");
    assert!(job.provider("kubernetes", json!({"host": constant("https://127.0.0.1:4")})).chosen().contains(UNKNOWN));
}

#[test]
fn a_kubeconfig_that_only_the_plan_names_runs_no_program_and_reads_no_token() {
    for user in [json!({"exec": {"command": "false"}}), json!({"tokenFile": "token"})] {
        let job = Job::new().provider("kubernetes", json!({"config_path": constant("own")}));
        job.write("own", user);
        assert!(job.chosen().contains("only the plan names that kubeconfig"));
        assert_eq!(job.variable("KUBECONFIG", "own").chosen(), "staging");
    }
}

#[test]
fn providers_of_one_alias_must_agree() {
    let connection = json!({"config_path": constant("config"), "config_context": constant("prod")});
    for helm in [json!([connection]), constant(json!({"config_path": "config", "config_context": "prod"}))] {
        let job = Job::new().with_resource("helm_release", None).provider("helm", json!({"kubernetes": helm}));
        assert_eq!(job.chosen(), "prod");
        assert!(job.variable("KUBE_CONFIG_PATH", "config").chosen().contains("connect to different servers"));
    }
}

#[test]
fn a_broken_kubeconfig_is_named_and_never_quoted() {
    let job = Job::new().variable("KUBE_CONFIG_PATH", "config");
    std::fs::write(job.folder.path().join("config"), "users: [{token: Planted-7Qx2").unwrap();
    assert!(job.chosen().ends_with("config` is not a valid kubeconfig") && !job.chosen().contains("Planted"));
}
