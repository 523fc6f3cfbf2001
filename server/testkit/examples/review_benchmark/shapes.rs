//! Plans whose shape is hard for a diff or for the search for secrets. Each takes a scale, with which its size grows.

use serde_json::{Value, json};

pub type Shape = fn(usize) -> Vec<Value>;

pub const ALL: [(&str, Shape); 5] = [
    ("A reindented dashboard with a token in it", reindented_dashboard),
    ("A text with a secret, whose other lines are all replaced", replaced_text),
    ("A list that is shuffled and added to", shuffled_list),
    ("A container whose every variable changes", changed_variables),
    ("Many manifests that are full of YAML aliases", aliases),
];

pub fn plan(changes: Vec<Value>) -> Vec<u8> {
    json!({"format_version": "1.2", "terraform_version": "1.15.5", "resource_changes": changes}).to_string().into()
}

fn resource(resource_type: &str, name: &str, [before, after]: [Value; 2]) -> Value {
    let actions = [if before.is_null() { "create" } else { "update" }];
    json!({"address": format!("{resource_type}.{name}"), "mode": "managed", "type": resource_type, "name": name,
           "change": {"actions": actions, "before": before, "after": after}})
}

fn config_map(key: &str, texts: [String; 2]) -> Vec<Value> {
    let sides = texts.map(|text| json!({"metadata": [{"name": "big", "namespace": "shop"}], "data": {key: text}}));
    vec![resource("kubernetes_config_map_v1", "big", sides)]
}

fn manifest(api_version: &str, kind: &str, specs: [Value; 2]) -> Vec<Value> {
    let metadata = json!({"name": "big", "namespace": "shop"});
    let objects =
        specs.map(|spec| json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
    vec![resource("kubectl_manifest", "big", objects.map(|object| json!({"yaml_body": format!("{object:#}")})))]
}

fn addresses(count: usize, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| format!("{}/32", std::net::Ipv4Addr::from(random.u32(..)))).collect()
}

fn reindented_dashboard(scale: usize) -> Vec<Value> {
    let panel = |at: usize| {
        json!({"title": format!("Errors {at}"), "type": "stat", "gridPos": {"h": 4, "w": 6, "x": at % 4 * 6, "y": at},
               "options": {"colorMode": "value", "reduceOptions": {"calcs": ["last"], "values": false}},
               "targets": [{"expr": format!("sum(rate(errors_total{{job=\"app{at}\"}}[5m]))"), "refId": "A"}]})
    };
    let panels: Vec<Value> = (0..1500 * scale).map(panel).collect();
    let old = format!("{:#}", json!({"panels": panels, "url": "https://status.example.com/?token=Zk4made9upQ7x"}));
    let new = old.replace("  ", "    ");
    config_map("errors.json", [old, new])
}

fn replaced_text(scale: usize) -> Vec<Value> {
    let text = |seed| {
        let lines = addresses(4000 * scale, seed).join(";\nallow ");
        format!("proxy_set_header Authorization \"Bearer Zk4made9upQ7x{seed}\";\nallow {lines};\n")
    };
    config_map("access.conf", [1, 2].map(text))
}

fn shuffled_list(scale: usize) -> Vec<Value> {
    let (old, mut new) = (addresses(4000 * scale, 1), addresses(4000 * scale + 1, 1));
    fastrand::Rng::with_seed(2).shuffle(&mut new);
    manifest("example.com/v1", "AllowList", [old, new].map(|sources| json!({"sources": sources})))
}

fn changed_variables(scale: usize) -> Vec<Value> {
    let spec = |word: &str| {
        let variable = |at| json!({"name": format!("SETTING_{at}"), "value": format!("{word}-{at}")});
        let container =
            json!({"name": "app", "image": "app:1", "env": Vec::from_iter((0..2000 * scale).map(variable))});
        let labels = json!({"app": "big"});
        json!({"selector": {"matchLabels": labels},
               "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}})
    };
    manifest("apps/v1", "Deployment", ["old", "new"].map(spec))
}

fn aliases(scale: usize) -> Vec<Value> {
    let level = |at: usize| format!("  l{at}: &l{at} [{}]\n", vec![format!("*l{}", at - 1); 8].join(", "));
    let levels: String = (1..=5).map(level).collect();
    let change = |at| {
        let body =
            format!("apiVersion: example.com/v1\nkind: Tree\nmetadata: {{name: t{at}}}\nspec:\n  l0: &l0 1\n{levels}");
        resource("kubectl_manifest", &format!("t{at}"), [Value::Null, json!({"yaml_body": body})])
    };
    (0..30 * scale).map(change).collect()
}
