//! Finds the `helm` programs that the tests run.

use std::path::{Path, PathBuf};

/// Those that `KUBEPLAN_TEST_HELM` lists, or else those of `scripts/install-helm`, or else the one on the `PATH`. Most tests
/// use only the first.
pub fn helms() -> Vec<PathBuf> {
    if let Some(listed) = std::env::var_os("KUBEPLAN_TEST_HELM") {
        return std::env::split_paths(&listed).collect();
    }
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/helm");
    let mut helms = ["4/bin/helm", "3/bin/helm"].map(|path| installed.join(path)).to_vec();
    helms.retain(|helm| helm.is_file());
    if helms.is_empty() {
        let path = std::env::var_os("PATH").unwrap_or_default();
        helms.extend(std::env::split_paths(&path).map(|folder| folder.join("helm")).find(|helm| helm.is_file()));
    }
    assert!(!helms.is_empty(), "These tests need helm. Run scripts/install-helm.");
    helms
}
