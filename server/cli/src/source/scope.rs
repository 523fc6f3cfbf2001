//! Looks through a local, a heredoc or a call of `file` to the value behind it.

use std::path::Path;
use std::rc::Rc;

use super::checkout::Checkout;
use super::hcl::Module;
use super::node::{Content, Node, PathPart};
use super::yaml;

/// Code that was edited since the plan can have locals that refer to each other in a circle.
const MAX_LOCALS: usize = 20;

/// What the expressions of one resource instance refer to.
pub struct Scope<'a> {
    checkout: &'a Checkout,
    root_folder: &'a Path,
    module: &'a Module,
    each_key: Option<&'a str>,
    is_over_a_set: bool,
}

impl<'a> Scope<'a> {
    pub fn new(
        checkout: &'a Checkout,
        root_folder: &'a Path,
        module: &'a Module,
        block: &Node,
        address: &'a str,
    ) -> Self {
        let each_key = address.strip_suffix("\"]").and_then(|rest| rest.rsplit_once("[\"")).map(|(_, key)| key);
        let mut scope = Scope { checkout, root_folder, module, each_key, is_over_a_set: false };
        let for_each = block.member("for_each").and_then(|node| scope.open(&node));
        scope.is_over_a_set = for_each.is_some_and(|node| matches!(node.content, Content::Set));
        scope
    }

    /// `None` if the value cannot be told from the code.
    pub fn open(&self, node: &Rc<Node>) -> Option<Rc<Node>> {
        let mut node = node.clone();
        for _ in 0..MAX_LOCALS {
            node = match &node.content {
                Content::Local(name) => self.module.locals.get(name)?.clone()?,
                Content::Heredoc(text, line) => return yaml::read(&node.file, text, *line, true),
                Content::File { path, is_template } => {
                    let path: String = path.iter().map(|part| self.text_of(part)).collect::<Option<_>>()?;
                    return self.checkout.yaml(&self.root_folder.join(path), *is_template);
                }
                Content::Unknown => return None,
                _ => return Some(node),
            };
        }
        None
    }

    fn text_of(&self, part: &'a PathPart) -> Option<&str> {
        match part {
            PathPart::Text(text) => Some(text),
            PathPart::ModuleFolder => self.module.folder.to_str(),
            PathPart::RootFolder => self.root_folder.to_str(),
            PathPart::EachKey => self.each_key,
            PathPart::EachValue => self.each_key.filter(|_| self.is_over_a_set),
        }
    }
}
