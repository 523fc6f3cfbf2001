//! The tree that Terraform code and YAML are both read into. Each node knows its line.

use std::path::Path;
use std::rc::Rc;

/// YAML's merge key. It also stands for a key that is computed, since either can set any member.
pub const ANY_KEY: &str = "<<";

pub struct Node {
    pub file: Rc<Path>,
    /// Of the node's key, if the node has one.
    pub line: u32,
    pub content: Content,
}

pub enum Content {
    Scalar(String),
    Map(Vec<(String, Rc<Node>)>),
    List(Vec<Rc<Node>>),
    /// The attributes and nested blocks of a Terraform block.
    Body(Vec<(String, Rc<Node>)>),
    /// All nested blocks of one type. A `dynamic` block is `Unknown` here.
    Blocks(Vec<Rc<Node>>),
    /// Text that may be YAML, and the line on which the text starts.
    Heredoc(String, u32),
    /// `local.NAME`.
    Local(String),
    /// A call of `file` or `templatefile`.
    File {
        path: Vec<PathPart>,
        is_template: bool,
    },
    /// A call of `toset` or `fileset`, over which `each.value` is `each.key`.
    Set,
    Unknown,
}

pub enum PathPart {
    Text(String),
    ModuleFolder,
    RootFolder,
    EachKey,
    EachValue,
}

impl Node {
    pub fn new(file: &Rc<Path>, line: u32, content: Content) -> Rc<Self> {
        Rc::new(Node { file: file.clone(), line, content })
    }

    /// `None` also if the key is there twice. In a block, `volumeMounts` finds `volume_mount`.
    pub fn member(&self, key: &str) -> Option<Rc<Node>> {
        let with_key = |members: &[(String, Rc<Node>)], is_key: &dyn Fn(&str) -> bool| {
            only(members.iter().filter(|(own, _)| is_key(own))).map(|(_, node)| node.clone())
        };
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        match &self.content {
            Content::Map(members) => with_key(members, &|own| own == key),
            Content::Body(members) => with_key(members, &|own| plain(own) == plain(key))
                .or_else(|| with_key(members, &|own| plain(own) + "s" == plain(key))),
            Content::Blocks(blocks) => only(blocks.iter())?.member(key),
            _ => None,
        }
    }

    pub fn may_have_any_member(&self) -> bool {
        matches!(&self.content, Content::Map(members) if members.iter().any(|(key, _)| key == ANY_KEY))
    }

    pub fn items(&self) -> Option<&[Rc<Node>]> {
        if let Content::List(items) | Content::Blocks(items) = &self.content { Some(items) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(text) = &self.content { Some(text) } else { None }
    }
}

pub fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}
