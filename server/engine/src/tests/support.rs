//! Builds small plans for tests, which then run the whole review.

use serde_json::{Value as Json, json};

use crate::report::{Field, Finding, Severity, Shown, Variation};
use crate::{Config, Report, render};

/// A plan under construction. Objects are given as YAML, and are managed by `kubectl_manifest` unless a method says
/// otherwise.
#[derive(Default, Clone)]
pub struct TestPlan {
    changes: Vec<Json>,
    top: serde_json::Map<String, Json>,
    config: Config,
}

pub fn yaml(text: &str) -> Json {
    serde_saphyr::from_str(text).expect("test YAML parses")
}

/// A Deployment `shop/NAME` labelled `app: NAME`, with more YAML for its container and its pod spec.
pub fn deployment(name: &str, container: &str, pod: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: shop}}, spec: {{replicas: 2, \
         selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, \
         spec: {{containers: [{{name: app, image: 'web:1', {container}}}], {pod}}}}}}}}}"
    )
}

/// An object in the namespace `shop`, from `apiVersion/Kind` and the YAML of its other fields.
pub fn object(typed: &str, name: &str, fields: &str) -> String {
    let (api_version, kind) = typed.rsplit_once('/').expect("apiVersion/Kind");
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, namespace: shop}}, {fields}}}")
}

impl TestPlan {
    pub fn new() -> Self {
        Self::default()
    }

    /// Any resource; `change` is as in Terraform's JSON.
    pub fn resource(mut self, address: &str, change: Json) -> Self {
        let resource_type = address.split('[').next().and_then(|block| block.rsplit('.').nth(1));
        self.changes.push(json!({"address": address, "mode": "managed", "type": resource_type, "change": change}));
        self
    }

    /// Sets something on the resource added last, at a path such as `change/after/force_new`.
    pub fn with(mut self, path: &str, value: Json) -> Self {
        let last = self.changes.last_mut().expect("a resource comes first");
        *path.split('/').fold(last, |place, key| &mut place[key]) = value;
        self
    }

    /// Sets a top-level key of the plan.
    pub fn top(mut self, key: &str, value: Json) -> Self {
        self.top.insert(key.into(), value);
        self
    }

    pub fn config(self, text: &str) -> Self {
        TestPlan { config: Config::parse(text).expect("test configuration parses"), ..self }
    }

    /// The team's policies, as the documents of one file.
    pub fn policies(mut self, documents: &[&str]) -> Self {
        self.config.add_policy_file("policies.yaml", documents.join("\n---\n").as_bytes());
        self
    }

    pub fn kubectl(self, actions: &[&str], before: Option<&str>, after: Option<&str>) -> Self {
        let side = |text: Option<&str>| text.map(|text| json!({"yaml_body": text}));
        let address = format!("kubectl_manifest.r{}", self.changes.len());
        self.resource(&address, json!({"actions": actions, "before": side(before), "after": side(after)}))
    }

    pub fn keep(self, object: &str) -> Self {
        self.kubectl(&["no-op"], Some(object), Some(object))
    }

    pub fn create(self, object: &str) -> Self {
        self.kubectl(&["create"], None, Some(object))
    }

    pub fn update(self, before: &str, after: &str) -> Self {
        self.kubectl(&["update"], Some(before), Some(after))
    }

    pub fn replace(self, before: &str, after: &str) -> Self {
        self.kubectl(&["delete", "create"], Some(before), Some(after))
    }

    pub fn delete(self, object: &str) -> Self {
        self.kubectl(&["delete"], Some(object), None)
    }

    /// An update through `kubernetes_manifest`, whose `object` is just the manifest.
    pub fn update_manifest(self, before: &str, after: &str) -> Self {
        let side = |text: &str| json!({"manifest": yaml(text), "object": yaml(text)});
        let address = format!("kubernetes_manifest.r{}", self.changes.len());
        self.resource(&address, json!({"actions": ["update"], "before": side(before), "after": side(after)}))
    }

    /// An upgrade of the release `shop/web`, with more attributes on each side.
    pub fn helm(self, before: Json, after: Json) -> Self {
        let side = |more: Json| {
            let mut release =
                json!({"name": "web", "namespace": "shop", "chart": "web", "version": "1.0.0", "status": "deployed"});
            more.as_object().into_iter().flatten().for_each(|(key, value)| release[key] = value.clone());
            release
        };
        self.resource("helm_release.web", json!({"actions": ["update"], "before": side(before), "after": side(after)}))
    }

    pub fn review(&self) -> Report {
        let mut plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": self.changes});
        self.top.iter().for_each(|(key, value)| plan[key] = value.clone());
        let evidence = crate::Evidence { stack: "default".into(), ..Default::default() };
        let mut report = crate::review_with(plan.to_string(), &evidence, &self.config).expect("a test plan is a plan");
        self.config.apply(&mut report, "default");
        report
    }

    /// Each changed field as `path: before -> after`, with `-` for a side that is absent.
    pub fn fields(&self) -> Vec<String> {
        self.review().changes.iter().flat_map(|change| &change.fields).map(describe).collect()
    }

    /// The review as JSON, text and Markdown, joined into one string.
    pub fn outputs(&self) -> String {
        let report = self.review();
        let json = serde_json::to_string(&report).expect("a Report is JSON");
        [json, render::text(&report, false), render::markdown(&report)].join("\n")
    }

    pub fn findings(&self, rule: &str) -> Vec<Finding> {
        self.review().findings.into_iter().filter(|finding| finding.rule == rule).collect()
    }

    /// Asserts that the rule raises exactly one finding, of this severity, whose message contains these words.
    #[track_caller]
    pub fn fires(&self, rule: &str, severity: Severity, words: &str) -> Finding {
        let mut findings = self.findings(rule);
        let is_as_expected =
            matches!(&findings[..], [only] if only.severity == severity && only.message.contains(words));
        assert!(is_as_expected, "expected one {rule} with {words:?}:\n{}", render::text(&self.review(), false));
        findings.remove(0)
    }

    /// Asserts that the rule raises no finding.
    #[track_caller]
    pub fn quiet(&self, rule: &str) {
        assert!(self.findings(rule).is_empty(), "expected no {rule}:\n{}", render::text(&self.review(), false));
    }
}

pub fn describe(field: &Field) -> String {
    let side = |side: &Option<Shown>| side.as_ref().map_or("-".to_owned(), Shown::to_string);
    match field.variation {
        Some(Variation::Formatting) => format!("{}: formatting", field.path),
        Some(_) => format!("{}: reordered to {}", field.path, side(&field.after)),
        None => format!("{}: {} -> {}", field.path, side(&field.before), side(&field.after)),
    }
}

/// The ConfigMap `shop/settings`, with one key.
pub fn config_map(key: &str, text: &str) -> String {
    object("v1/ConfigMap", "settings", &format!("data: {}", json!({key: text})))
}

/// The Namespace `shop`, with labels.
pub fn namespace(labels: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{{labels}}}}}}}")
}

/// A Service for `app: NAME`, with more YAML for its port 80.
pub fn service(name: &str, port: &str) -> String {
    object("v1/Service", name, &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 80, {port}}}]}}"))
}

pub fn autoscaler(deployment: &str, least: u32) -> String {
    let target = format!("scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {deployment}}}");
    let spec = format!("spec: {{{target}, minReplicas: {least}, maxReplicas: 12}}");
    object("autoscaling/v2/HorizontalPodAutoscaler", deployment, &spec)
}

/// One side of [`TestPlan::helm`], with a rendered manifest.
pub fn rendered(objects: &[&str]) -> Json {
    let manifest: serde_json::Map<_, _> =
        objects.iter().enumerate().map(|(at, object)| (at.to_string(), yaml(object))).collect();
    json!({"manifest": Json::from(manifest).to_string()})
}

/// The CRD of `example.com/v1/Vault`, with more YAML for the schema of its `spec`.
pub fn definition(spec: &str) -> String {
    let schema = format!("{{type: object, properties: {{spec: {{type: object, {spec}}}}}}}");
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Vault, plural: vaults}}, \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]}}"
    );
    object("apiextensions.k8s.io/v1/CustomResourceDefinition", "vaults.example.com", &spec)
}
