//! What the command line says about how charts are fetched and rendered.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone)]
pub struct Options {
    /// Helm 3 or 4: a path, or a name on the `PATH`.
    pub helm: PathBuf,
    /// Where a relative path in the plan may start, likeliest first.
    pub folders: Vec<PathBuf>,
    /// The `postrender` programs that may run, as the plan names them.
    pub allowed_post_renderers: Vec<String>,
    /// The git revision that a pull request is based on.
    pub base_revision: Option<String>,
    /// For each download, and for each run of a program.
    pub time_limit: Duration,
    pub cache: Option<PathBuf>,
}
