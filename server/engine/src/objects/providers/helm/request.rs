//! Describes a release for rendering: its chart, and its values exactly as the provider hands them to Helm.

use super::values::{self, Merging};
use super::{deployed_values, metadata};
use crate::config::Config;
use crate::evidence::{ChartSource, GUESS, Hiding, PostRenderer, Release, to_json};
use crate::plan::{Configuration, Operation, Resource, Sides};
use crate::report::ObjectName;
use crate::secrets::{self, KnownSecrets, Redactor};
use crate::value::{Map, Secrecy, Value};

/// What the provider writes into `metadata.values` in place of a `set_sensitive` value.
const MASKED: &str = "(sensitive value)";

pub struct Describer<'a> {
    pub resource: &'a Resource,
    pub name: &'a ObjectName,
    pub code: &'a Configuration,
    pub config: &'a Config,
    pub redactor: &'a Redactor,
}

impl Describer<'_> {
    /// The old and the new side, without their API versions.
    pub fn sides(&self, mut sides: Sides) -> (Option<Release>, Option<Release>) {
        let operation = self.resource.operation;
        if operation == Operation::Keep {
            sides = Sides { before: sides.after, after: Value::Null };
        }
        let is_partial = values::assume_unchanged_where_unknown(&mut sides);
        let Sides { mut before, mut after } = sides;
        let is_version_2 = [&before, &after].into_iter().any(has_blocks_of_provider_2);
        let merging = Merging { is_version_2, is_partial, is_for_helm: true };
        let is_upgrade = operation == Operation::Update;

        let write_only = self.write_only_values(merging);
        let revision_of = |side: &Value| side.get("set_wo_revision").as_i64().unwrap_or_default();
        let sends_write_only = revision_of(&after) > if is_upgrade { revision_of(&before) } else { 0 };
        let had_write_only = revision_of(&before) > 0;
        let with_write_only = |attributes: &mut Value, is_sent: bool| {
            let mut merged = values::effective(attributes, merging, &mut KnownSecrets::default()).values;
            write_only.iter().filter(|_| is_sent).for_each(|more| values::merge(&mut merged, more.clone()));
            merged
        };

        let declared = with_write_only(&mut before, had_write_only);
        let deployed = as_deployed(&before, declared);
        let mut planned = with_write_only(&mut after, sends_write_only);
        // The code has only the new write-only values, so nothing tells whether they are the deployed ones.
        if let Some(write_only) = write_only.as_ref().filter(|_| is_upgrade && had_write_only && sends_write_only) {
            values::merge(&mut planned, as_unknown(write_only));
        }
        let may_reuse = is_upgrade && !after.get("reset_values").is_true();
        let reuses = may_reuse && after.get("reuse_values").is_true();
        // An upgrade with no values at all keeps the deployed ones too.
        if reuses || may_reuse && planned.is_empty() && !is_partial {
            let over = std::mem::replace(&mut planned, deployed.clone());
            // Helm stores a release's values as JSON, which loses the integers of `set`.
            values::numbers_to_floats(&mut planned);
            values::merge(&mut planned, over);
        }

        let revision = metadata(&before).get("revision").as_i64().unwrap_or(1);
        let old = (!before.is_null()).then(|| Release {
            chart: self.deployed_chart(&before, &after),
            revision,
            deployed_at: metadata(&before).get("last_deployed").as_i64(),
            is_partial: had_write_only && write_only.is_none(),
            ..self.release(&before, deployed, is_version_2)
        });
        let new = (!after.is_null()).then(|| Release {
            revision: if is_upgrade { revision + 1 } else { 1 },
            is_partial: is_partial || sends_write_only && write_only.is_none(),
            reuses_defaults: reuses,
            ..self.release(&after, planned, is_version_2)
        });
        (old, new)
    }

    fn release(&self, attributes: &Value, values: Value, is_version_2: bool) -> Release {
        let mut body = Value::Map(Map::from_iter([("values", values)]));
        let hidden_by_team = self.config.hide.iter().filter(|hidden| hidden.applies_to(self.name));
        hidden_by_team.for_each(|hidden| hidden.path.mark(&mut body));
        secrets::mark_credentials(&mut body, &mut KnownSecrets::default());
        let namespace = attributes.get("namespace");
        let unnamed_namespace = if namespace.is_unknown() { GUESS } else { "default" };
        let mut release = Release {
            name: text(attributes.get("name")).unwrap_or_default(),
            namespace: text(namespace).unwrap_or_else(|| unnamed_namespace.into()),
            chart: self.chart(attributes),
            revision: 1,
            deployed_at: None,
            values: to_json(body.get("values")),
            hidden: Vec::new(),
            unknown: Vec::new(),
            is_partial: false,
            reuses_defaults: false,
            api_versions: Vec::new(),
            helm_version: if is_version_2 { "v3.15" } else { "v3.18" },
            post_renderer: post_renderer(attributes.get("postrender")),
        };
        self.list_hidden_and_unknown(body.get("values"), "", &mut release);
        release
    }

    fn list_hidden_and_unknown(&self, value: &Value, pointer: &str, release: &mut Release) {
        let mut below = |step: &str, member| {
            let step = step.replace('~', "~0").replace('/', "~1");
            self.list_hidden_and_unknown(member, &format!("{pointer}/{step}"), release);
        };
        value.entries().for_each(|(key, member)| below(key, member));
        value.items().iter().enumerate().for_each(|(index, item)| below(&index.to_string(), item));
        let holds_secret = || value.scalar_text().is_some_and(|text| !self.redactor.spans(&text).is_empty());
        let hiding = match value {
            Value::Unknown => return release.unknown.push(pointer.to_owned()),
            Value::Sensitive(Secrecy::InMarkedDocument, _) if !holds_secret() => Hiding::InMarkedDocument,
            _ if value.is_sensitive() || holds_secret() => Hiding::Secret,
            _ => return,
        };
        release.hidden.push((pointer.to_owned(), hiding));
    }

    fn chart(&self, attributes: &Value) -> ChartSource {
        let attribute = |name: &str| text(attributes.get(name));
        let provider = self.provider_expressions();
        let is_located = ["name", "repository"].iter().all(|name| !attributes.get(name).is_unknown())
            && !self.waits_for_version(attributes);
        let mut source = ChartSource {
            chart: attribute("chart").filter(|_| is_located).unwrap_or_default(),
            repository: attribute("repository"),
            version: attribute("version"),
            devel: attributes.get("devel").is_true(),
            username: attribute("repository_username"),
            password: attribute("repository_password"),
            pass_credentials: attributes.get("pass_credentials").is_true(),
            ca_file: attribute("repository_ca_file"),
            cert_file: attribute("repository_cert_file"),
            key_file: attribute("repository_key_file"),
            dependency_update: attributes.get("dependency_update").is_true(),
            repository_config: text(provider.at("repository_config_path.constant_value")),
            registry_config: text(provider.at("registry_config_path.constant_value")),
        };
        // Provider 3.x can log in to registries itself. The plan holds such a login only if it is all constants.
        let location = source.repository.clone().unwrap_or_else(|| source.chart.clone());
        let is_for_chart = |login: &&Value| login.get("url").as_str().is_some_and(|url| location.starts_with(url));
        if let Some(login) = provider.at("registries.constant_value").items().iter().find(is_for_chart)
            && source.password.is_none()
        {
            (source.username, source.password) = (text(login.get("username")), text(login.get("password")));
        }
        source
    }

    /// An unknown version means the newest, unless the code computes it. Only a repository or a registry asks for one.
    fn waits_for_version(&self, attributes: &Value) -> bool {
        let has_versions = text(attributes.get("repository")).is_some()
            || attributes.get("chart").as_str().is_some_and(|chart| chart.starts_with("oci://"));
        let block = self.code.block(&self.resource.address);
        let is_computed = block.is_some_and(|block| !block.expressions.at("version.references").is_empty());
        attributes.get("version").is_unknown() && has_versions && is_computed
    }

    fn deployed_chart(&self, before: &Value, after: &Value) -> ChartSource {
        let (old, new) = (self.chart(before), self.chart(after));
        let version = text(metadata(before).get("version")).or(old.version.clone());
        // The state may hold a token that has expired, and the state of an imported release has no repository.
        let is_same_repository =
            old.repository == new.repository && (old.repository.is_some() || old.chart == new.chart);
        match () {
            () if self.resource.importing && !after.is_null() => ChartSource { version, ..new },
            () if is_same_repository && !after.is_null() => ChartSource { version, chart: old.chart, ..new },
            () => ChartSource { version, ..old },
        }
    }

    /// The plan holds the entries of `set_wo` only if the code writes them as constants.
    fn write_only_values(&self, merging: Merging) -> Option<Value> {
        let entries = self.code.block(&self.resource.address)?.expressions.at("set_wo.constant_value");
        let mut attributes = Value::Map(Map::from_iter([("set_sensitive", entries.clone())]));
        (!entries.is_null()).then(|| values::effective(&mut attributes, merging, &mut KnownSecrets::default()).values)
    }

    fn provider_expressions(&self) -> &Value {
        let block = self.code.block(&self.resource.address);
        block.and_then(|block| self.code.providers.get(&block.provider)).map_or(&Value::Null, |it| &it.expressions)
    }
}

/// What provider 3.x has as an object is a list of one in 2.x.
fn has_blocks_of_provider_2(attributes: &Value) -> bool {
    ["metadata", "postrender"].iter().any(|name| matches!(attributes.get(name), Value::List(_)))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn post_renderer(attribute: &Value) -> Option<PostRenderer> {
    let block = attribute.items().first().unwrap_or(attribute);
    let program = if block.holds_unknown() { String::new() } else { text(block.get("binary_path"))? };
    let arguments = block.get("args").items().iter().filter_map(Value::scalar_text).map(String::from).collect();
    Some(PostRenderer { program, arguments })
}

fn as_unknown(values: &Value) -> Value {
    match values {
        Value::Map(map) => Value::Map(map.iter().map(|(key, member)| (key, as_unknown(member))).collect()),
        _ => Value::Unknown,
    }
}

/// The values that the release runs with. They differ from the `declared` ones after an import, a failed upgrade,
/// `reuse_values`, or a `helm upgrade` by hand.
fn as_deployed(attributes: &Value, declared: Value) -> Value {
    let deployed = deployed_values(attributes).as_str().and_then(|text| Value::from_json_document(text).ok());
    // The provider writes `{}` there if the release has write-only values.
    let Some(mut deployed) = deployed.filter(|deployed| !deployed.is_empty()) else { return declared };
    let is_marked = declared.any_leaf(&mut |leaf| matches!(leaf, Value::Sensitive(Secrecy::InMarkedDocument, _)));
    values::numbers_to_floats(&mut deployed);
    with_marks_of(deployed, &declared, is_marked).unwrap_or(declared)
}

/// `metadata.values` has no marks, and has lost the values of `set_sensitive`. `None` where only a mask is left.
fn with_marks_of(deployed: Value, declared: &Value, is_marked: bool) -> Option<Value> {
    match deployed {
        Value::Map(map) if !map.is_empty() => {
            let member = |(key, member): (crate::value::Text, Value)| {
                with_marks_of(member, declared.get(&key), is_marked).map(|member| (key, member))
            };
            Some(map.into_iter().filter_map(member).collect::<Map>()).filter(|map| !map.is_empty()).map(Value::Map)
        }
        Value::List(items) => {
            let item =
                |(index, item)| with_marks_of(item, declared.items().get(index).unwrap_or(&Value::Null), is_marked);
            Some(Value::List(items.into_iter().enumerate().filter_map(item).collect()))
        }
        leaf if leaf.as_str() == Some(MASKED) => Some(declared.clone()).filter(|declared| !declared.is_null()),
        leaf if leaf == *declared.plain() || leaf.as_f64().is_some_and(|it| Some(it) == declared.as_f64()) => {
            Some(declared.clone())
        }
        leaf => {
            let mut leaf = leaf.marked_like(declared);
            if is_marked {
                leaf.mark(Secrecy::InMarkedDocument);
            }
            Some(leaf)
        }
    }
}
