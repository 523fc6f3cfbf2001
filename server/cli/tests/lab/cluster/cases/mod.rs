//! Changes whose outcome depends on objects outside the state. Each case has a namespace of its own name, and its apply
//! decides whether it fails.

mod admission;
mod existence;
mod neighbours;
mod order;

use serde_json::{Value, json};

/// Also as they are in base64.
pub const PLANTED: [&str; 5] = ["Planted-Live-7Qx2", "UGxhbnRlZC1MaXZl", "sesame", "c2VzYW1l", "Planted-Env-9Zk4"];

pub fn all() -> Vec<Case> {
    [admission::all(), existence::all(), neighbours::all(), order::all()].into_iter().flatten().collect()
}

#[derive(Default)]
pub struct Case {
    pub name: &'static str,
    /// Applied by someone else before Terraform's first apply, and after it.
    pub outside: Vec<Value>,
    pub between: Vec<Value>,
    pub before: Vec<(&'static str, Value)>,
    pub after: Vec<(&'static str, Value)>,
    /// Parts of findings, with `…` for whatever is between. With none, the case must raise no warning.
    pub says: Vec<&'static str>,
    pub needs_dry_run: bool,
}

/// A resource's type, and its body as YAML. `$ns` is the case's namespace.
type Resource = (&'static str, String);

fn case(name: &'static str) -> Case {
    without_namespace(name).outside(&object("v1/Namespace", "$ns", ""))
}

fn without_namespace(name: &'static str) -> Case {
    Case { name, ..Case::default() }
}

impl Case {
    fn parse(&self, yaml: &str) -> Value {
        serde_saphyr::from_str(&yaml.replace("$ns", self.name)).unwrap_or_else(|error| panic!("{yaml}: {error}"))
    }

    fn resource(&self, (resource_type, yaml): Resource) -> (&'static str, Value) {
        let mut body = self.parse(&yaml);
        if body["yaml_body"].is_object() {
            body["yaml_body"] = body["yaml_body"].to_string().into();
        }
        if body["values"].is_object() {
            body["values"] = json!([body["values"].to_string()]);
        }
        (resource_type, body)
    }

    fn outside(mut self, object: &str) -> Self {
        self.outside.push(self.parse(object));
        self
    }

    fn between(mut self, object: &str) -> Self {
        self.between.push(self.parse(object));
        self
    }

    fn create(mut self, resource: Resource) -> Self {
        self.after.push(self.resource(resource));
        self
    }

    /// Resources are named by their position, so a case's deletes come last and after no create.
    fn delete(mut self, resource: Resource) -> Self {
        self.before.push(self.resource(resource));
        self
    }

    fn update(self, before: Resource, after: Resource) -> Self {
        self.delete(before).create(after)
    }

    /// Makes the last resource wait for the first.
    fn after_first(mut self) -> Self {
        let first = format!("{}.{}-0", self.after[0].0, self.name);
        self.after.last_mut().unwrap().1["depends_on"] = json!([first]);
        self
    }

    fn says(mut self, words: &'static str) -> Self {
        self.says.push(words);
        self
    }

    fn in_dry_run(self) -> Self {
        Case { needs_dry_run: true, ..self }
    }

    /// A ValidatingAdmissionPolicy for the case's namespace.
    fn policy(self, rule: &str, validation: &str) -> Self {
        self.outside(&policy(rule, validation)).outside(&binding(""))
    }
}

const CLUSTER_SCOPED: [&str; 7] = [
    "Namespace",
    "CustomResourceDefinition",
    "PersistentVolume",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "PriorityClass",
];

/// `name` may go on with further fields of the metadata.
fn object(typed: &str, name: &str, fields: &str) -> String {
    let (api_version, kind) = typed.rsplit_once('/').unwrap();
    let namespace = if CLUSTER_SCOPED.contains(&kind) { "" } else { "namespace: $ns, " };
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{{namespace}name: {name}}}, {fields}}}")
}

fn config_map(value: &str) -> String {
    object("v1/ConfigMap", "conf", &format!("data: {{a: '{value}'}}"))
}

fn service(name: &str, node_port: u16) -> String {
    object("v1/Service", name, &format!("spec: {{type: NodePort, ports: [{{port: 80, nodePort: {node_port}}}]}}"))
}

fn claim(name: &str, size: &str, more: &str) -> String {
    let spec = format!("spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}, {more}}}");
    object("v1/PersistentVolumeClaim", name, &spec)
}

fn quota(hard: &str) -> String {
    object("v1/ResourceQuota", "limits", &format!("spec: {{hard: {{{hard}}}}}"))
}

fn deployment(name: &str, replicas: u8, container: &str, pod: &str) -> String {
    let template = format!(
        "{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: app, image: 'web:1', {container}}}], {pod}}}}}"
    );
    object(
        "apps/v1/Deployment",
        name,
        &format!("spec: {{replicas: {replicas}, selector: {{matchLabels: {{app: {name}}}}}, template: {template}}}"),
    )
}

fn crd(kind: &str, schema: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let version = format!(
        "{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {schema}}}}}}}}}"
    );
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, versions: [{version}]}}"
    );
    object("apiextensions.k8s.io/v1/CustomResourceDefinition", &format!("{plural}.example.com"), &spec)
}

fn policy(rule: &str, validation: &str) -> String {
    let spec = format!(
        "spec: {{matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: ['*'], {rule}}}]}}, validations: [{{{validation}}}]}}"
    );
    object("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", "$ns", &spec)
}

fn binding(more: &str) -> String {
    let selector = "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}}";
    let spec = format!("spec: {{policyName: $ns, validationActions: [Deny], matchResources: {selector}, {more}}}");
    object("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding", "$ns", &spec)
}

fn kubectl(object: &str) -> Resource {
    ("kubectl_manifest", format!("{{yaml_body: {object}, wait_for_rollout: false}}"))
}

fn server_side(object: &str) -> Resource {
    ("kubectl_manifest", format!("{{yaml_body: {object}, wait_for_rollout: false, server_side_apply: true}}"))
}

fn manifest(object: &str) -> Resource {
    ("kubernetes_manifest", format!("{{manifest: {object}}}"))
}

fn typed(resource_type: &'static str, name: &str, attributes: &str) -> Resource {
    (resource_type, format!("{{metadata: [{{name: {name}, namespace: $ns}}], {attributes}}}"))
}

fn helm(objects: &[&str], attributes: &str) -> Resource {
    let values = format!("{{objects: [{}]}}", objects.join(", "));
    (
        "helm_release",
        format!("{{name: app, namespace: $ns, chart: ./chart, wait: false, values: {values}, {attributes}}}"),
    )
}
