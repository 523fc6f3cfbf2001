//! Generates values for a field, both valid and invalid, like those that people write.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::openapi::{Field, Model, Shape};

/// Candidate strings, by the lower-case ending of the field's name. The first match is used.
const STRINGS: &[(&str, &[&str])] = &[
    ("image", &["web:2", "web:latest", "example.com/team/web:3", " web:2"]),
    ("schedule", &["*/5 * * * *", "@daily", "0 3 * * MON", "61 * * * *", "0 0 * *", "0 0 0 * * *", "TZ=UTC 0 0 * * *"]),
    ("timezone", &["Europe/Paris", "UTC", "Local", "Central Time"]),
    ("fieldpath", &["metadata.namespace", "status.podIP", "metadata.labels['app']", "metadata.labels", "spec.name"]),
    ("path", &["/var/data", "data", "/a/../b", "../up", "/api(/|$)(.*)", "/scratch"]),
    ("host", &["shop.example.com", "*.example.com", "Shop.Example.com", "192.0.2.1", "example.com:8080"]),
    ("hosts", &["shop.example.com", "*.example.com", "shop_example"]),
    ("clusterip", &["None", "192.0.2"]),
    ("ip", &["192.0.2.7", "192.0.2", "example.com"]),
    ("ips", &["192.0.2.7", "192.0.2"]),
    ("addresses", &["192.0.2.7", "192.0.2"]),
    ("nameservers", &["192.0.2.7", "example.com"]),
    ("cidr", &["198.51.100.0/24", "198.51.100.0", "198.51.100.0/33"]),
    ("ranges", &["198.51.100.0/24", "198.51.100.0"]),
    ("except", &["192.0.2.128/25", "198.51.100.0/25"]),
    ("operator", &["In", "NotIn", "Exists", "Equals", "in"]),
    ("resource", &["requests.memory", "limits.cpu", "memory"]),
    ("restartpolicy", &["Always", "Never", "OnFailure"]),
    ("type", &["Opaque", "kubernetes.io/tls", "Pods", "Percent", "Resource", "Utilization", "Container", "other"]),
    ("kind", &["Role", "ClusterRole", "User", "ServiceAccount", "Deployment", "other"]),
    ("apigroup", &["rbac.authorization.k8s.io", "apps", ""]),
    ("key", &["tier", "example.com/tier", "a/b/c", "bad key"]),
    ("", &["other", "second", "web-2", "example.com/other", "Not_Valid", "a.b", "2nd", "", LONG]),
];
const LONG: &str = "a-name-that-goes-on-and-on-until-it-is-longer-than-sixty-three-characters";
const NUMBERS: [i64; 12] = [0, 1, 1, 2, 2, 3, 10, 45, 300, 8443, 70_000, -1];
const QUANTITIES: [&str; 9] = ["500m", "2", "0.5", "1000m", "256Mi", "2Gi", "1024Mi", "1.5Gi", "-1"];
const KEYS: [&str; 7] = ["tier", "tier", "app", "example.com/owner", "app.kubernetes.io/name", "bad key", "a/b/c"];
const RESOURCES: [&str; 7] = ["cpu", "cpu", "memory", "memory", "storage", "example.com/gpu", "mem"];

pub fn pick<'a, T>(rng: &mut Rng, of: &'a [T]) -> &'a T {
    &of[rng.usize(..of.len())]
}

/// A key for a map.
pub fn key(rng: &mut Rng, field: &Field) -> String {
    (*pick(rng, if field.holds == "quantity" { &RESOURCES } else { &KEYS })).to_owned()
}

/// A whole value for the field.
pub fn whole(rng: &mut Rng, model: &Model, name: &str, field: &Field) -> Value {
    let one = element(rng, model, name, field);
    match field.shape {
        Shape::Single => one,
        Shape::List => json!([one]),
        Shape::Map => json!({key(rng, field): one}),
    }
}

/// The field's value, or one item or entry of it.
pub fn element(rng: &mut Rng, model: &Model, name: &str, field: &Field) -> Value {
    match field.holds.as_str() {
        _ if !field.choices.is_empty() => {
            let choice = pick(rng, &field.choices);
            json!(if rng.u8(..8) == 0 { choice.to_lowercase() } else { choice.clone() })
        }
        "string" => {
            let name = name.to_lowercase();
            let pool = STRINGS.iter().find(|(end, _)| name.ends_with(end)).map_or(&[""][..], |(_, pool)| pool);
            json!(pick(rng, pool))
        }
        "bytes" => json!(pick(rng, &["b3RoZXI=", "c2Vjb25k", "bW9yZQ==", "not base64"])),
        "integer" if name.to_lowercase().ends_with("nodeport") && rng.u8(..4) > 0 => json!(rng.u16(30_000..=32_767)),
        "integer" | "number" => json!(pick(rng, &NUMBERS)),
        "boolean" => json!(rng.u8(..3) > 0),
        "quantity" => json!(pick(rng, &QUANTITIES)),
        "int-or-string" if rng.bool() => json!(pick(rng, &NUMBERS)),
        "int-or-string" => json!(pick(rng, &["http", "50%", "0%", "120%", "Not_Valid"])),
        id => {
            let mut object = json!({});
            let fields = model.types.get(id).into_iter().flatten().filter(|(_, inner)| inner.holds != id);
            let count = fields.clone().count().max(1);
            for (name, inner) in fields {
                if inner.required || rng.usize(..count) == 0 && may_edit(id, name) {
                    object[name] = whole(rng, model, name, inner);
                }
            }
            object
        }
    }
}

/// Whether a run may edit the field. It may not edit what only the API server writes, or what would affect other cases.
pub fn may_edit(type_id: &str, name: &str) -> bool {
    match type_id {
        "meta.v1.ObjectMeta" => ["annotations", "labels"].contains(&name),
        "core.v1.PodSpec" => !["ephemeralContainers", "nodeName"].contains(&name),
        "admissionregistration.v1.WebhookClientConfig" | "apiextensions.v1.WebhookClientConfig" => name != "url",
        _ => !["status", "globalDefault", "aggregationRule", "ttlSecondsAfterFinished", "finalizers"].contains(&name),
    }
}
