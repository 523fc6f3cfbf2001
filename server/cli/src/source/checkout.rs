//! Reads files inside the repository, and says which commit has each file as it was read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs};

use kubeplan_engine::report::Location;

use super::node::Node;
use super::yaml;
use crate::ci::{self, git};

const MAX_FILE_BYTES: u64 = 5 << 20;
/// What a server accepts.
const MAX_PATH_BYTES: usize = 1000;

pub struct Checkout {
    root: PathBuf,
    /// The job's commit comes before the one that is checked out, which may be a merge that only CI knows.
    commits: Vec<String>,
    commit_of_file: HashMap<String, Option<String>>,
    documents: RefCell<HashMap<PathBuf, Option<Rc<Node>>>>,
}

impl Checkout {
    /// Outside a git repository, paths start at the current folder if that holds `folder`.
    pub fn around(folder: &Path) -> Self {
        let here = env::current_dir().and_then(fs::canonicalize).ok().filter(|here| folder.starts_with(here));
        let repository = git::root_around(folder);
        let head = repository.and_then(|root| git::object_id(root, "HEAD"));
        let commits = head.map(|head| ci::detect().commit.into_iter().chain([head]).collect()).unwrap_or_default();
        let root = repository.or(here.as_deref()).unwrap_or(folder).to_owned();
        Checkout { root, commits, commit_of_file: HashMap::new(), documents: RefCell::default() }
    }

    /// The file's real path, and its text.
    pub fn read(&self, path: &Path) -> Option<(Rc<Path>, String)> {
        let path = path.canonicalize().ok().filter(|path| path.starts_with(&self.root))?;
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let text = encoding_rs::UTF_8.decode(&fs::read(&path).ok()?).0.into_owned();
        Some((path.into(), text))
    }

    pub fn yaml(&self, path: &Path, is_template: bool) -> Option<Rc<Node>> {
        let read = || self.read(path).and_then(|(file, text)| yaml::read(&file, &text, 1, is_template));
        self.documents.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn location(&mut self, node: &Node) -> Option<Location> {
        let parts: Option<Vec<&str>> = node.file.strip_prefix(&self.root).ok()?.iter().map(|it| it.to_str()).collect();
        let file = Some(parts?.join("/")).filter(|it| it.len() <= MAX_PATH_BYTES && !it.contains(char::is_control))?;
        let commit = self.commit_of_file.entry(file.clone()).or_insert_with_key(|file| {
            let content = git::content_id(&self.root, file).filter(|_| !self.commits.is_empty())?;
            let has_it =
                |commit: &&String| git::object_id(&self.root, &format!("{commit}:{file}")).as_ref() == Some(&content);
            git::object_id(&self.root, self.commits.iter().find(has_it)?)
        });
        Some(Location { file, line: node.line, commit: commit.clone() })
    }
}
