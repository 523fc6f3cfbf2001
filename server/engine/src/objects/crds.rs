//! Chooses what guides an object's diff: a built-in schema, a CRD of the plan, or nothing.

use foldhash::HashMap;

use super::Subject;
use crate::diff::Guide;
use crate::kube::schema;
use crate::report::Route;
use crate::value::Value;

/// The schemas of the CRDs in the plan, by `apiVersion` and kind. They are copies, since diffs are written into the
/// subjects. Any cluster's will do: a guide only says how to pair list items.
pub struct Guides(HashMap<(String, String), Value>);

impl Guides {
    pub fn of(subjects: &[Subject]) -> Self {
        let used: foldhash::HashSet<&str> = subjects.iter().filter(|s| s.is_reported()).map(Subject::kind).collect();
        let mut schemas = HashMap::default();
        for subject in subjects.iter().filter(|subject| subject.kind() == "CustomResourceDefinition") {
            let spec = subject.latest().body.get("spec");
            let Some(kind) = spec.at("names.kind").as_str().filter(|kind| used.contains(kind)) else { continue };
            for version in spec.get("versions").items() {
                let api_version = format!("{}/{}", spec.get("group"), version.get("name"));
                schemas.insert((api_version, kind.to_owned()), version.at("schema.openAPIV3Schema").clone());
            }
        }
        Guides(schemas)
    }

    pub fn for_subject(&self, subject: &Subject) -> Guide<'_> {
        let api_version = subject.latest().body.get("apiVersion").as_str().unwrap_or_default();
        match (subject.route, schema::root(api_version, subject.kind())) {
            (Route::Other, _) => Guide::Attributes,
            (Route::HelmRelease, _) => Guide::Exact,
            (_, Some(root)) => Guide::Root(root),
            _ => Guide::CustomRoot(
                self.0.get(&(api_version.to_owned(), subject.kind().to_owned())).unwrap_or(&Value::Null),
            ),
        }
    }
}
