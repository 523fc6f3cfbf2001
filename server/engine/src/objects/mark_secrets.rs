//! The proof that a value's secrets have been marked, which a diff asks for.

use super::Version;
use crate::config::Config;
use crate::plan::Resource;
use crate::secrets::Gathered;
use crate::secrets::detect::generated::Ids;
use crate::secrets::mark::{conceal, conceal_all, conceal_attributes};
use crate::secrets::secret_objects::LAST_APPLIED;
use crate::value::Value;

/// A value whose secrets are marked and gathered. Only marking makes one, and since it borrows the value, nothing
/// unmarked can be put in afterwards.
#[derive(Clone, Copy)]
pub struct Concealed<'a>(&'a Value);

/// The parts of a version that are compared.
pub struct ConcealedVersion<'a> {
    pub body: Concealed<'a>,
    pub settings: Concealed<'a>,
}

impl<'a> Concealed<'a> {
    pub fn outputs(outputs: &'a mut Value, secrets: &mut Gathered) -> Self {
        conceal_all(outputs, Ids::Shown, secrets);
        Concealed(outputs)
    }

    pub fn value(self) -> &'a Value {
        self.0
    }
}

impl<'a> ConcealedVersion<'a> {
    /// Marks every copy of the object that the version holds: rules quote the server's too.
    pub fn of(version: &'a mut Version, resource: &Resource, config: &Config, secrets: &mut Gathered) -> Self {
        let Version { name, body, settings, server, declared, unmarked_data: unmarked, .. } = version;
        for hidden in config.hide.iter().filter(|hidden| hidden.applies_to(name)) {
            for copy in [&mut *body, server, declared] {
                hidden.path.mark(copy);
                secrets.add_marked(copy);
            }
        }
        secrets.add_marked(body);
        if name.kind.as_deref() == Some("Secret") {
            *unmarked = unmarked_data([body, server]);
        }
        if name.kind.is_none() && resource.resource_type.starts_with("kubernetes_secret") {
            conceal_attributes(&resource.resource_type, body, secrets);
        }
        // The kubectl provider marks all of `yaml_body`, so nothing tells which part came from a sensitive variable.
        let ids = if resource.resource_type == "kubectl_manifest" { Ids::Hidden } else { Ids::Shown };
        conceal_all(body, ids, secrets);
        conceal_all(settings, Ids::Shown, secrets);
        conceal(server, secrets);
        conceal(declared, secrets);
        if name.kind.is_some() {
            secrets.add_public(body);
        }
        ConcealedVersion { body: Concealed(body), settings: Concealed(settings) }
    }
}

/// The fields in which any copy of a Secret has a value that Terraform has not marked.
fn unmarked_data(copies: [&Value; 2]) -> Vec<&'static str> {
    let is_unmarked = |data: &Value| data.any_leaf(&mut |leaf| matches!(leaf, Value::String(text) if !text.is_empty()));
    let mut fields: Vec<_> = ["data", "stringData"]
        .into_iter()
        .filter(|field| copies.iter().any(|copy| is_unmarked(copy.get(field))))
        .collect();
    let has_data = |copy: &Value| matches!(copy, Value::String(text) if text.contains("ata\":"));
    if copies.iter().any(|copy| has_data(copy.at("metadata.annotations").get(LAST_APPLIED))) {
        fields.push(LAST_APPLIED);
    }
    fields
}
