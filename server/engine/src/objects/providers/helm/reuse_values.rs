//! Finds the values that the plan removes from the Terraform code, but that Helm keeps in the release.

use crate::objects::{ObjectChange, Problem, ProblemKind};
use crate::report::Path;
use crate::value::Value;

const RESET: &str = "Set `reset_values = true`, so that the release has only the values in the Terraform code.";

pub fn reuses_values(release: &ObjectChange) -> bool {
    release.setting("reuse_values").is_true() && !release.setting("reset_values").is_true()
}

pub fn problems(release: &ObjectChange) -> Vec<Problem> {
    let (old, new) = (release.before().get("values"), release.after().get("values"));
    let description = match () {
        () if reuses_values(release) => {
            "is removed from the Terraform code, but `reuse_values = true` keeps it in the release"
        }
        () if new.is_empty()
            && !release.setting("reset_values").is_true()
            && release.setting("set_wo_revision").is_null() =>
        {
            "is removed from the Terraform code, but an upgrade with no values at all keeps the old ones"
        }
        () => return Vec::new(),
    };
    let mut paths = Vec::new();
    removed(old, new, &Path::dotted("values"), &mut paths);
    paths.into_iter().map(|path| Problem::new(ProblemKind::Ignored, path, description, RESET)).collect()
}

/// A key that is set to `null` is not removed: it overrides the old value.
fn removed(old: &Value, new: &Value, path: &Path, found: &mut Vec<Path>) {
    let Some(new) = new.as_map() else { return };
    for (key, was) in old.entries().filter(|(_, was)| !was.is_empty()) {
        match new.get(key) {
            Some(is) if is != was => removed(was, is, &path.with(key), found),
            Some(_) => {}
            None => found.push(path.with(key)),
        }
    }
}
