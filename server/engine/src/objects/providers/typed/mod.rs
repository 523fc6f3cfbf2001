//! Turns a typed resource, such as `kubernetes_deployment_v1`, into the object that the provider sends for it.

mod convert;
mod table;
#[cfg(test)]
mod tests;

use crate::report::{Path, Step};
use crate::value::{Map, Value};
use table::Conversion;

pub struct Converted {
    pub object: Value,
    /// A map of the attributes that only Terraform reads, and that are not part of the object.
    pub settings: Value,
}

/// The API version and kind that a typed resource manages.
pub fn kind_of(resource_type: &str) -> Option<(&'static str, &'static str)> {
    table::resource(resource_type).map(|resource| (resource.api_version, resource.kind))
}

/// `expressions` is the resource's tree in the plan's `configuration`. It tells a value that the provider will
/// compute from one that the code sets to something not yet known.
pub fn to_object(resource_type: &str, mut attributes: Value, expressions: Option<&Value>) -> Option<Converted> {
    let resource = table::resource(resource_type)?;
    let block = resource.block();
    let mut settings = Map::default();
    for setting in block.attributes.iter().filter(|attribute| attribute.conversion == Conversion::Setting) {
        let value = attributes.take(setting.name);
        if !value.is_empty() {
            settings.insert(setting.name, value);
        }
    }
    let mut object = convert::object(block, attributes, expressions.unwrap_or(&Value::Null));
    object.set("apiVersion", resource.api_version.into());
    object.set("kind", resource.kind.into());
    match resource_type {
        "kubernetes_horizontal_pod_autoscaler"
            if !object.at("spec.metrics").is_empty() || !object.at("spec.behavior").is_null() =>
        {
            object.set("apiVersion", "autoscaling/v2beta2".into());
        }
        "kubernetes_job" | "kubernetes_job_v1" => drop_unindexed_limits(object.get_mut("spec")),
        "kubernetes_cron_job" | "kubernetes_cron_job_v1" => {
            drop_unindexed_limits(object.at_mut("spec.jobTemplate.spec"))
        }
        _ => {}
    }
    Some(Converted { object, settings: Value::Map(settings) })
}

/// The provider sends two limits only for an Indexed Job.
fn drop_unindexed_limits(spec: Option<&mut Value>) {
    let is_plain = |mode: &Value| mode.as_str() != Some("Indexed") && !mode.is_unknown();
    if let Some(spec) = spec.filter(|spec| is_plain(spec.get("completionMode"))) {
        spec.take("backoffLimitPerIndex");
        spec.take("maxFailedIndexes");
    }
}

/// Converts a path of attributes, such as one of `replace_paths`, into a path of the object's fields.
pub fn to_path(resource_type: &str, steps: &[Step]) -> Path {
    let mut block = table::resource(resource_type).map(table::Resource::block);
    let mut path = Path::default();
    let mut steps = steps.iter().peekable();
    while let Some(step) = steps.next() {
        let attribute = step.as_field().and_then(|name| block?.attribute(name));
        let Some(attribute) = attribute else {
            // A list index stays within the block. A map key, or an attribute that the tables lack, leaves it.
            block = block.filter(|_| step.as_field().is_none());
            path.0.push(step.clone());
            continue;
        };
        block = attribute.inner();
        match attribute.conversion {
            Conversion::Setting | Conversion::Output => path.0.push(step.clone()),
            Conversion::Inline => {}
            _ => path.0.push(attribute.field.into()),
        }
        match attribute.conversion {
            Conversion::Object | Conversion::Inline => drop(steps.next_if(|step| matches!(step, Step::Index(_)))),
            // One block can hold several sources, so the indexes do not match.
            Conversion::Sources => break,
            _ => {}
        }
    }
    path
}
