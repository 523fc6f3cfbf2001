//! Renders the planned side again with one changed value set back, so that the engine can tell what that value does.

use kubeplan_engine::evidence::{Cause, Manifest};

use super::side::Side;
use super::value_paths::{self, Keys};
use crate::missing::Result;

/// Each value costs a render. More changed values than this are grouped under the keys that they share.
const MAX_CAUSES: usize = 4;

pub fn find(new: &Side<'_>, manifest: &Manifest) -> Result<Vec<Cause>> {
    let Some(old) = new.old.filter(|_| new.release.revision > 1) else { return Ok(Vec::new()) };
    let mut changed: Vec<Keys> = value_paths::changed(Some(&old.values), Some(&new.values));
    while changed.len() > MAX_CAUSES {
        let depth = changed.iter().map(Vec::len).max().unwrap_or_default();
        if depth == 1 {
            return Ok(Vec::new());
        }
        changed.iter_mut().for_each(|keys| keys.truncate(depth - 1));
        changed.dedup();
    }
    if changed.len() == 1 && !manifest.draws_at_random && differ_only_in_values(old, new) {
        return Ok(vec![Cause { keys: changed.remove(0), reverted: None }]);
    }
    let mut causes = Vec::new();
    for keys in changed {
        let mut values = new.values.clone();
        value_paths::set(&mut values, &keys, value_paths::at(&old.values, &keys).cloned());
        causes.extend(new.template(&new.run(&values))?.ok().map(|text| Cause { keys, reverted: Some(text) }));
    }
    Ok(causes)
}

fn differ_only_in_values(old: &Side<'_>, new: &Side<'_>) -> bool {
    let was_install = old.release.revision == 1;
    let counts_upgrades = new.chart.mentions("Release.Revision")
        || was_install && (new.chart.mentions("Release.IsInstall") || new.chart.mentions("Release.IsUpgrade"));
    new.release.unknown.is_empty()
        && old.chart.has_same_files(&new.chart)
        && old.release.post_renderer == new.release.post_renderer
        && (old.release.api_versions == new.release.api_versions || !new.chart.mentions(".APIVersions"))
        && !counts_upgrades
}
