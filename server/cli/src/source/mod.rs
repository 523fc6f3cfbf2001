//! Finds the file and the line of each finding in the checkout. A wrong line is worse than none, so the search stops at the
//! last thing that it can be sure of.
//!
//! `hcl` and `yaml` read files into the trees of `node`. `scope` looks through locals and `file()`, `field` follows a
//! finding's path, and `checkout` knows the repository.

mod checkout;
mod field;
mod hcl;
mod node;
mod scope;
mod yaml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use kubeplan_engine::report::{Change, Finding};
use kubeplan_engine::{CodeModule, Report};

use checkout::Checkout;
use hcl::Module;
use node::Node;
use scope::Scope;

/// The Terraform code that a plan was made from.
pub struct Source {
    checkout: Checkout,
    root_folder: PathBuf,
    planned: CodeModule,
    modules: HashMap<PathBuf, Option<Rc<Module>>>,
}

impl Source {
    /// The code in the first of `folders` that has the very resources and modules of the plan.
    /// `named` are the folders that the user has tied to the plan: its own, and that of `--chdir`.
    pub fn find(plan: &[u8], folders: &[PathBuf], named: &[&Path]) -> Option<Self> {
        let mut folders = folders.iter().filter(|folder| !hcl::files_in(folder).is_empty()).peekable();
        folders.peek()?;
        let planned = kubeplan_engine::root_module(plan)?;
        let (checkout, root_folder, root) = folders.find_map(|folder| {
            let folder = folder.canonicalize().ok()?;
            let checkout = Checkout::around(&folder);
            let root = Module::read(&folder, &checkout).filter(|module| module.is(&planned))?;
            let is_named = named.iter().any(|named| named.canonicalize().is_ok_and(|named| named.starts_with(&folder)));
            let is_certain = is_named || !has_twin(&folder, &planned);
            is_certain.then_some((checkout, folder, root))
        })?;
        let modules = [(root_folder.clone(), Some(Rc::new(root)))].into();
        Some(Source { checkout, root_folder, planned, modules })
    }

    pub fn locate(mut self, report: &mut Report) {
        let changes: HashMap<&str, &Change> = report.changes.iter().map(|change| (&*change.id, change)).collect();
        for finding in &mut report.findings {
            let change = finding.change.as_deref().and_then(|id| changes.get(id).copied());
            finding.location = self.node_of(finding, change).and_then(|node| self.checkout.location(&node));
        }
    }

    fn node_of(&mut self, finding: &Finding, change: Option<&Change>) -> Option<Rc<Node>> {
        let address = finding.address.as_deref()?;
        let without_keys = kubeplan_engine::without_keys(address);
        let (mut rest, mut planned) = (without_keys.as_str(), &self.planned);
        let mut module = self.modules.get(&self.root_folder)?.clone()?;
        while let Some((name, inside)) = rest.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
            let call = module.calls.get(name)?.clone()?;
            (rest, planned) = (inside, planned.calls.get(name)?);
            let read = |folder: &Path| Module::read(folder, &self.checkout).map(Rc::new);
            let is_local = planned.source.starts_with("./") || planned.source.starts_with("../");
            let folder = module.folder.join(&planned.source).canonicalize().ok().filter(|_| is_local);
            let called = folder.and_then(|folder| self.modules.entry(folder).or_insert_with_key(|it| read(it)).clone());
            match called.filter(|called| called.is(planned)) {
                Some(called) => module = called,
                // The module's code is not in this repository.
                None => return Some(call),
            }
        }
        let block = module.resources.get(rest)?.clone()?;
        let scope = Scope::new(&self.checkout, &self.root_folder, &module, &block, address);
        let Some(change) = change else { return Some(block) };
        Some(field::find(&scope, &block, change, &finding.path).unwrap_or(block))
            .filter(|node| !field::contradicts(node, change, &finding.path))
    }
}

/// Environments often have the same resources, and then only `terraform init` tells which of them was planned.
fn has_twin(folder: &Path, planned: &CodeModule) -> bool {
    let is_initialised = |folder: &Path| folder.join(".terraform").is_dir();
    let parent = folder.parent().filter(|_| !folder.join(".git").exists());
    let siblings = parent.and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten().map(|it| it.path());
    siblings
        .filter(|other| {
            other != folder && is_initialised(other) >= is_initialised(folder) && !hcl::files_in(other).is_empty()
        })
        .any(|other| Module::read(&other, &Checkout::around(&other)).is_some_and(|module| module.is(planned)))
}
