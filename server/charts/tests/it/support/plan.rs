//! Builds a plan around one `helm_release`, from the attributes in which it differs from the release `prod/shop` of the
//! chart `shop` 1.0.0 in the job's repository.

use serde_json::{Value as Json, json};

/// In place of an attribute's value: it is known only after apply.
pub const UNKNOWN: &str = "<unknown>";
const SENSITIVE: &str = "<sensitive>";

/// The text, marked as Terraform marks a sensitive one.
pub fn sensitive(text: &str) -> String {
    format!("{SENSITIVE}{text}")
}

/// The entries of `set` or `set_sensitive`.
pub fn set(entries: &[(&str, &str)]) -> Json {
    entries.iter().map(|(name, value)| json!({"name": name, "value": value, "type": ""})).collect()
}

pub struct Plan {
    actions: Json,
    before: Json,
    after: Json,
    /// The release's `expressions` in the plan's `configuration`.
    code: Json,
    /// The same for the provider.
    provider: Json,
    is_import: bool,
    is_provider_2: bool,
    others: Vec<Json>,
}

impl Plan {
    fn new(actions: Json, before: Json, after: Json) -> Self {
        Plan {
            actions,
            before,
            after,
            code: json!({}),
            provider: json!({}),
            is_import: false,
            is_provider_2: false,
            others: Vec::new(),
        }
    }

    pub fn install(after: Json) -> Self {
        Plan::new(json!(["create"]), Json::Null, after)
    }

    pub fn upgrade(before: Json, after: Json) -> Self {
        Plan::new(json!(["update"]), before, after)
    }

    /// From version 1.0.0 to 2.0.0.
    pub fn new_version() -> Self {
        Plan::upgrade(json!({}), json!({"version": "2.0.0"}))
    }

    /// From one `values` document to another.
    pub fn new_values(before: &str, after: &str) -> Self {
        Plan::upgrade(json!({"values": [before]}), json!({"values": [after]}))
    }

    pub fn replace(before: Json, after: Json) -> Self {
        Plan::new(json!(["delete", "create"]), before, after)
    }

    pub fn uninstall() -> Self {
        Plan::new(json!(["delete"]), json!({}), Json::Null)
    }

    pub fn unchanged() -> Self {
        Plan::new(json!(["no-op"]), json!({}), json!({}))
    }

    /// Gives both sides these attributes, unless they have their own.
    pub fn with(mut self, attributes: Json) -> Self {
        for side in [&mut self.before, &mut self.after].into_iter().filter_map(Json::as_object_mut) {
            for (name, value) in attributes.as_object().unwrap() {
                side.entry(name).or_insert(value.clone());
            }
        }
        self
    }

    /// The chart is at this path or URL, and in no repository.
    pub fn chart_at(self, location: &str) -> Self {
        self.with(json!({"chart": location, "repository": null}))
    }

    pub fn code(self, code: Json) -> Self {
        Plan { code, ..self }
    }

    pub fn provider(self, provider: Json) -> Self {
        Plan { provider, ..self }
    }

    pub fn imported(self) -> Self {
        Plan { is_import: true, ..self }
    }

    pub fn of_provider_2(self) -> Self {
        Plan { is_provider_2: true, ..self }
    }

    /// Adds a `kubernetes_manifest` that is created or deleted.
    pub fn and(mut self, action: &str, object: Json) -> Self {
        let name = format!("other_{}", self.others.len());
        let mut change = json!({"actions": [action], "before": null, "after": null});
        change[if action == "create" { "after" } else { "before" }] = json!({"manifest": object, "object": object});
        self.others.push(json!({
            "address": format!("kubernetes_manifest.{name}"), "mode": "managed", "type": "kubernetes_manifest",
            "name": name, "provider_name": "registry.terraform.io/hashicorp/kubernetes", "change": change,
        }));
        self
    }

    /// Adds an unchanged release `prod/other` of this chart.
    pub fn beside(mut self, chart: &str, repository: &str) -> Self {
        let attributes = self.attributes(&json!({"name": "other", "chart": chart}), repository);
        self.others.push(json!({
            "address": "helm_release.other", "mode": "managed", "type": "helm_release", "name": "other",
            "change": {"actions": ["no-op"], "before": attributes, "after": attributes},
        }));
        self
    }

    pub fn to_json(&self, repository: &str) -> Vec<u8> {
        let [mut before, mut after] = [&self.before, &self.after].map(|side| self.attributes(side, repository));
        if self.actions != json!(["no-op"]) && !after.is_null() {
            after["metadata"] = UNKNOWN.into();
        }
        let mut change = json!({
            "actions": self.actions,
            "after_unknown": take_marks(&mut after, UNKNOWN),
            "before_sensitive": take_marks(&mut before, SENSITIVE),
            "after_sensitive": take_marks(&mut after, SENSITIVE),
        });
        (change["before"], change["after"]) = (before, after);
        if self.is_import {
            change["importing"] = json!({"id": "prod/shop"});
        }
        let block = json!({"address": "helm_release.shop", "mode": "managed", "type": "helm_release", "name": "shop"});
        let release =
            merged(block.clone(), &json!({"provider_name": "registry.terraform.io/hashicorp/helm", "change": change}));
        let plan = json!({
            "format_version": "1.2",
            "terraform_version": "1.15.5",
            "resource_changes": self.others.iter().chain([&release]).collect::<Vec<_>>(),
            "configuration": {
                "provider_config": {"helm": {"name": "helm", "expressions": self.provider}},
                "root_module": {
                    "resources": [merged(block, &json!({"provider_config_key": "helm", "expressions": self.code}))],
                },
            },
        });
        plan.to_string().into_bytes()
    }

    fn attributes(&self, own: &Json, repository: &str) -> Json {
        if own.is_null() {
            return Json::Null;
        }
        let usual = json!({
            "name": "shop", "namespace": "prod", "chart": "shop", "version": "1.0.0", "repository": repository,
            "status": "deployed", "wait": true,
        });
        let mut attributes = merged(usual, own);
        let usual = json!({"chart": "shop", "version": attributes["version"], "revision": 1, "values": "{}"});
        let metadata = merged(usual, &own["metadata"]);
        attributes["metadata"] = if self.is_provider_2 { json!([metadata]) } else { metadata };
        attributes
    }
}

fn merged(mut base: Json, over: &Json) -> Json {
    base.as_object_mut().unwrap().extend(over.as_object().cloned().unwrap_or_default());
    base
}

/// Takes the mark off each text that starts with it, and returns where those were, in the shape of `after_sensitive`.
fn take_marks(value: &mut Json, mark: &str) -> Json {
    match value {
        Json::Array(items) => items.iter_mut().map(|item| take_marks(item, mark)).collect(),
        Json::Object(members) => members.iter_mut().map(|(key, member)| (key, take_marks(member, mark))).collect(),
        Json::String(text) if text.starts_with(mark) => {
            *value = if mark == UNKNOWN { Json::Null } else { text[mark.len()..].into() };
            true.into()
        }
        _ => false.into(),
    }
}
