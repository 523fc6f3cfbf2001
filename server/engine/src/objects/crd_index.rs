//! Finds the CustomResourceDefinition of a custom resource among the plan's objects.

use foldhash::HashMap;

use super::ObjectChange;
use crate::value::Value;

/// The [`ObjectChange::index`] of each CRD, by the kind that the CRD defines. An index stays valid in every stage, so
/// the methods take the list of changes in whatever form their caller has it.
pub struct CrdIndex(HashMap<String, Vec<usize>>);

impl CrdIndex {
    pub(super) fn of(changes: &[ObjectChange]) -> Self {
        let mut by_kind: HashMap<String, Vec<usize>> = HashMap::default();
        for crd in changes.iter().filter(|change| change.kind() == "CustomResourceDefinition") {
            if let Some(kind) = crd.latest().body.at("spec.names.kind").as_str() {
                by_kind.entry(kind.to_owned()).or_default().push(crd.index);
            }
        }
        CrdIndex(by_kind)
    }

    /// The CRDs that define the object's group and kind, in any cluster. The last one in the plan comes first.
    pub fn defining<'a, Change: AsRef<ObjectChange>>(
        &'a self,
        object: &ObjectChange,
        changes: &'a [Change],
    ) -> impl Iterator<Item = &'a Change> {
        let crds = self.0.get(object.kind()).into_iter().flatten().rev().map(|index| &changes[*index]);
        crds.filter(|crd| crd.as_ref().latest().body.at("spec.group").as_str() == Some(object.group()))
    }

    /// The entry of a CRD's `spec.versions` for the `apiVersion` of `object`.
    pub fn version_of<'a>(crd: &'a Value, object: &Value) -> Option<&'a Value> {
        let (_, version) = object.get("apiVersion").as_str()?.rsplit_once('/')?;
        crd.at("spec.versions").items().iter().find(|entry| entry.get("name").as_str() == Some(version))
    }

    /// The OpenAPI schema that a CRD has for the `apiVersion` of `object`.
    pub fn schema_of<'a>(crd: &'a Value, object: &Value) -> Option<&'a Value> {
        Some(Self::version_of(crd, object)?.at("schema.openAPIV3Schema")).filter(|schema| schema.as_map().is_some())
    }
}

impl AsRef<ObjectChange> for ObjectChange {
    fn as_ref(&self) -> &ObjectChange {
        self
    }
}
