//! Tests the conversion of typed resources, and that the generated tables agree with each other.

use super::*;
use crate::kube::schema::{self, Shape, Type};
use crate::kube::tsv::rows;
use crate::value::Secrecy;

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn convert(resource_type: &str, attributes: &str) -> Value {
    to_object(resource_type, json(attributes), None).unwrap().object
}

/// The provider accepts attributes for these fields, which do not exist or belong to a removed API version.
const NO_SUCH_FIELD: [&str; 7] = [
    "backend",
    "local",
    "namespace",
    "secretNamespace",
    "serviceName",
    "servicePort",
    "targetCPUUtilizationPercentage",
];

fn assert_mapped(block: &table::Block, of: &'static Type, count: &mut usize) {
    for attribute in &block.attributes {
        *count += 1;
        let place = format!("{}.{}", of.name(), attribute.name);
        match (attribute.conversion, of.field(attribute.field)) {
            (Conversion::Setting | Conversion::Output, _) => {}
            (Conversion::Inline, _) => assert_mapped(attribute.inner().unwrap(), of, count),
            (_, None) => assert!(NO_SUCH_FIELD.contains(&attribute.field), "{place} maps to nothing"),
            (Conversion::Object | Conversion::Objects | Conversion::Sources, Some(field)) => {
                assert_eq!(field.shape == Shape::Single, attribute.conversion == Conversion::Object, "{place}");
                assert_mapped(attribute.inner().unwrap(), field.inner().unwrap(), count);
            }
            (_, Some(field)) => assert!(field.inner().is_none(), "{place} is no block"),
        }
    }
}

/// The table has a row for every attribute in the schemas of provider 2.x and 3.x.
#[test]
fn every_provider_attribute_is_a_field_a_setting_or_an_output() {
    let mut count = 0;
    for [name, api_version, kind, _] in rows(include_str!("../../../../tables/resources.tsv")) {
        let api_version = if kind == "HorizontalPodAutoscaler" { "autoscaling/v2" } else { api_version };
        match schema::root(api_version, kind) {
            Some(root) => assert_mapped(table::resource(name).unwrap().block(), root, &mut count),
            None => assert_eq!(kind, "PodSecurityPolicy"),
        }
    }
    assert!(count > 10_000, "only {count} attributes");
}

#[test]
fn attributes_get_kubernetes_names_and_types() {
    let converted = to_object(
        "kubernetes_deployment",
        json(
            r#"{"id": "a/web", "wait_for_rollout": true, "from_a_newer_provider": 1,
            "metadata": [{"name": "web", "uid": "1", "generate_name": "", "labels": {}}],
            "spec": [{"replicas": "2", "strategy": [{"rolling_update": [{"max_surge": "25%", "max_unavailable": "0"}]}],
            "template": [{"spec": [{"active_deadline_seconds": 0, "host_ipc": false, "volume": [
                {"name": "a", "empty_dir": [null]}, {"name": "b", "secret": [{"default_mode": "0644"}]}]}]}]}]}"#,
        ),
        None,
    )
    .unwrap();
    let object = converted.object;
    assert_eq!(converted.settings, json(r#"{"wait_for_rollout": true}"#));
    assert_eq!(object.get("metadata"), &json(r#"{"name": "web"}"#));
    assert_eq!(object.get("from_a_newer_provider"), &json("1"));
    assert_eq!(object.at("spec.replicas"), &json("2"));
    assert_eq!(object.at("spec.strategy.rollingUpdate"), &json(r#"{"maxSurge": "25%", "maxUnavailable": 0}"#));
    let pod = object.at("spec.template.spec");
    assert!(pod.get("activeDeadlineSeconds").is_null());
    assert_eq!(pod.get("hostIPC"), &json("false"));
    assert_eq!(
        pod.get("volumes"),
        &json(r#"[{"name": "a", "emptyDir": {}}, {"name": "b", "secret": {"defaultMode": 420, "optional": false}}]"#)
    );
}

#[test]
fn blocks_that_kubernetes_lacks_are_flattened() {
    let volume = convert(
        "kubernetes_persistent_volume_v1",
        r#"{"spec": [{"persistent_volume_source": [{"nfs": [{"path": "/"}]}]}]}"#,
    );
    assert_eq!(volume.get("spec"), &json(r#"{"nfs": {"path": "/"}}"#));
    let pod = convert(
        "kubernetes_pod_v1",
        r#"{"spec": [{"volume": [{"projected": [{"sources": [{"config_map": [{"name": "a"}, {"name": "b"}]}]}]}]}]}"#,
    );
    assert_eq!(pod.at("spec.volumes").items()[0].at("projected.sources").items().len(), 2);
}

#[test]
fn secret_data_is_encoded_and_stays_marked() {
    let mut attributes = json(r#"{"data": {"a": "b"}, "binary_data": {"c": "ZA=="}}"#);
    attributes.mark(Secrecy::Marked);
    let object = to_object("kubernetes_secret_v1", attributes, None).unwrap().object;
    assert!(object.at("data.a").is_sensitive());
    assert_eq!((object.at("data.a").as_str(), object.at("data.c").as_str()), (Some("Yg=="), Some("ZA==")));
}

#[test]
fn an_unknown_value_is_server_set_only_if_it_is_computed_and_not_in_the_code() {
    let mut spec = Value::Null;
    for name in ["cluster_ip", "external_traffic_policy", "external_name"] {
        spec.set(name, Value::Unknown);
    }
    let attributes = Value::Map(Map::from_iter([("spec", Value::List(vec![spec]))]));
    let expressions = json(r#"{"spec": [{"cluster_ip": {"references": ["other.ip"]}}]}"#);
    let object = to_object("kubernetes_service_v1", attributes, Some(&expressions)).unwrap().object;
    assert_eq!(object.at("spec.clusterIP"), &Value::Unknown);
    assert_eq!(object.at("spec.externalName"), &Value::Unknown);
    assert_eq!(object.at("spec.externalTrafficPolicy"), &Value::ServerSet);
}

#[test]
fn paths_lose_the_positions_of_single_blocks() {
    let path =
        |resource_type, steps| to_path(resource_type, &serde_json::from_str::<Vec<Step>>(steps).unwrap()).to_string();
    let image = r#"["spec", 0, "template", 0, "spec", 0, "container", 1, "image"]"#;
    assert_eq!(path("kubernetes_job_v1", image), "spec.template.spec.containers[1].image");
    let label = r#"["spec", 0, "selector", 0, "match_labels", "match_labels"]"#;
    assert_eq!(path("kubernetes_deployment_v1", label), "spec.selector.matchLabels.match_labels");
    let source = r#"["spec", 0, "persistent_volume_source", 0, "host_path", 0, "path"]"#;
    assert_eq!(path("kubernetes_persistent_volume", source), "spec.hostPath.path");
}

#[test]
fn other_resources_are_not_typed() {
    assert!(to_object("kubernetes_manifest", Value::Null, None).is_none());
    assert!(to_object("kubernetes_labels", Value::Null, None).is_none());
}
