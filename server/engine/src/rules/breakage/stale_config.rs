//! `stale-config`: a ConfigMap or Secret changes, and nothing restarts the pods that read it.

use crate::graph::{Graph, Key, Node, Part, Relation};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Route, Severity, Variation};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "stale-config",
    severity: Severity::Warning,
    checklist: false,
    summary: "A ConfigMap or Secret changes, but the pods that read it do not restart.",
    why: "Pods read their environment and `subPath` files only when they start, and few programs reread other mounted \
          files. The change looks live, but takes effect only at some later restart, one pod at a time.",
    remedy: "Put a hash of the data in an annotation of the pod template, so that every change rolls the pods.",
    acceptable: "When the program watches its files. A workload that Reloader or Wave restarts raises no finding.",
    check,
};

const DATA: [&str; 3] = ["data", "binaryData", "stringData"];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let is_config = |change: &&PredictedChange| {
        (change.is("", "ConfigMap") || change.is("", "Secret")) && change.old.is_some() && !change.is_renamed()
    };
    let changes_data =
        |change: &&PredictedChange| change.reaches_cluster && DATA.iter().any(|field| change.changes(field));
    context
        .with_effect()
        .filter(is_config)
        .filter(changes_data)
        .flat_map(|config| stale(context.graph(), config))
        .collect()
}

fn stale(graph: &Graph<'_>, config: &PredictedChange) -> Vec<RawFinding> {
    let Some(target) = graph.after.node(config).and_then(|own| graph.after.find(own.key)) else { return Vec::new() };
    let edits = || {
        let edits = config.edits().iter().filter(|edit| edit.variation != Some(Variation::Formatting));
        edits.filter(|edit| DATA.iter().any(|field| edit.path.is_within(field)))
    };
    let Some(first) = edits().next() else { return Vec::new() };
    let is_changed = |part: Part<'_>| match part {
        // `dangling-reference` reports a key that is removed.
        Part::Entry(_) if config.route != Route::Patch && target.has(part) == Some(false) => false,
        Part::Entry(key) => {
            edits().any(|edit| edit.path.fields().nth(1).is_none_or(|edited| Some(edited) == key.as_str()))
        }
        _ => true,
    };
    let (mut read_at_start, mut refreshed) = (Vec::new(), Vec::new());
    for (reader, reference) in graph.after.referrers(target) {
        if is_changed(reference.part) && keeps_its_pods(graph, reader, target) {
            match reference.relation {
                Relation::Reads | Relation::MountsSubPath => read_at_start.push(reader.label()),
                Relation::Mounts => refreshed.push(reader.label()),
                _ => {}
            }
        }
    }
    let label = config.label();
    let finding = |(mut readers, why): (Vec<String>, &str)| {
        readers.dedup();
        let message =
            format!("{label} changes, but the pods of {} do not restart. {why}", listed(readers.iter().cloned()));
        let remedy = format!("{} Or run `kubectl rollout restart` after the apply.", RULE.remedy);
        let finding = RawFinding::new(config, message, remedy).at(first.path.clone());
        (!readers.is_empty()).then(|| RawFinding { snippet: checksum(config), ..finding.naming(readers) })
    };
    let groups = [
        (
            read_at_start,
            "The pods read the data through environment variables or a `subPath` mount, so they keep the old values \
             until some later restart.",
        ),
        (
            refreshed,
            "The pods mount the data as files, so the change takes effect only if the program rereads its files, or at \
             some later restart.",
        ),
    ];
    groups.into_iter().filter_map(finding).collect()
}

fn keeps_its_pods<'a>(graph: &Graph<'a>, reader: &Node<'a>, config: &Node<'a>) -> bool {
    let keeps = |change: &PredictedChange| match change.effect {
        Effect::None | Effect::Update => true,
        effect => effect == Effect::Fails && !change.reaches_cluster && change.old.is_some(),
    };
    reader.pods.is_some_and(|pods| ![reader.body, pods.template].iter().any(|object| is_reloaded(object, config.key)))
        && !matches!(reader.key.kind, "Job" | "CronJob")
        && as_count(reader.body.at("spec.replicas")) != Some(0)
        && keeps(reader.change)
        && graph.after.patches(reader.key).all(|patch| keeps(patch.change))
}

/// Whether an annotation tells Reloader or Wave to restart the pods when this ConfigMap or Secret changes.
fn is_reloaded(object: &crate::value::Value, config: Key<'_>) -> bool {
    let own = format!("{}.reloader.stakater.com/", config.kind.to_lowercase());
    object.at("metadata.annotations").entries().any(|(key, value)| match key.strip_prefix(&own).unwrap_or(key) {
        "reload" => value.as_str().is_none_or(|names| names.split(',').any(|name| name.trim() == config.name)),
        "auto"
        | "reloader.stakater.com/auto"
        | "reloader.stakater.com/search"
        | "wave.pusher.com/update-on-config-change" => value.scalar_text().as_deref() != Some("false"),
        _ => false,
    })
}

fn checksum(config: &PredictedChange) -> Option<String> {
    let content = match config.route {
        _ if config.resource.operation == crate::plan::Operation::Delete => return None,
        Route::Typed | Route::Patch => "data",
        Route::Manifest => "manifest",
        Route::Kubectl => "yaml_body",
        _ => return None,
    };
    let address = Some(&config.resource.address).filter(|address| !address.starts_with("module."))?;
    Some(format!("\"checksum/config\" = sha256(jsonencode({address}.{content}))\n"))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn changing() -> TestPlan {
        let settings =
            |level: &str| object("v1/ConfigMap", "settings", &format!("data: {{level: {level}, port: http}}"));
        TestPlan::new().update(&settings("info"), &settings("debug"))
    }

    fn reading(key: &str) -> String {
        deployment(
            "web",
            &format!("env: [{{name: A, valueFrom: {{configMapKeyRef: {{name: settings, key: {key}}}}}}}]"),
            "",
        )
    }

    #[test]
    fn how_the_pods_read_it_decides_what_is_said() {
        changing().keep(&reading("level")).fires(RULE, Warning, "keep the old values");
        let mounting = |how: &str| {
            deployment(
                "web",
                &format!("volumeMounts: [{{name: v, mountPath: /etc/a, {how}}}]"),
                "volumes: [{name: v, configMap: {name: settings}}]",
            )
        };
        changing().keep(&mounting("")).fires(RULE, Warning, "rereads its files");
        changing().keep(&mounting("subPath: level")).fires(RULE, Warning, "keep the old values");
    }

    #[test]
    fn pods_that_restart_or_read_another_key_are_not_stale() {
        changing().keep(&reading("port")).quiet(RULE);
        changing().update(&reading("level"), &reading("level").replace("web:1", "web:2")).quiet(RULE);
        changing().create(&reading("level")).quiet(RULE);
        let reloaded = reading("level")
            .replace("namespace: shop", "namespace: shop, annotations: {reloader.stakater.com/auto: 'true'}");
        changing().keep(&reloaded).quiet(RULE);
    }

    #[test]
    fn scaling_restarts_nothing() {
        changing().update(&reading("level"), &reading("level").replace("replicas: 2", "replicas: 3")).fires(
            RULE,
            Warning,
            "do not restart",
        );
    }
}
