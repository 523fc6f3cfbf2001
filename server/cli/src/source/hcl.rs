//! Reads the `.tf` files of one module.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::Element;
use kubeplan_engine::CodeModule;

use super::checkout::Checkout;
use super::node::{ANY_KEY, Content, Node, PathPart};

/// A name that is declared twice, as in an override file, has no node.
type Declarations = BTreeMap<String, Option<Rc<Node>>>;

#[derive(Default)]
pub struct Module {
    pub folder: PathBuf,
    /// By their addresses in the module, such as `helm_release.shop` and `data.http.chart`.
    pub resources: Declarations,
    pub calls: Declarations,
    pub locals: Declarations,
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_code = |name: &str| {
        [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|end| name.ends_with(end)) && !name.starts_with('.')
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_code)).map(|entry| entry.path()).collect()
}

impl Module {
    pub fn read(folder: &Path, checkout: &Checkout) -> Option<Self> {
        let mut module = Module { folder: folder.to_owned(), ..Module::default() };
        for path in files_in(folder) {
            // The other forms of file can override any block.
            let (path, text) = checkout.read(&path).filter(|_| path.extension() == Some("tf".as_ref()))?;
            let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
            let file = File { path, text: &text, line_ends };
            hcl_edit::parser::parse_body(&text).ok()?.blocks().for_each(|block| module.declare(&file, block));
        }
        Some(module)
    }

    /// Whether this module has the resources and the calls that the plan was made from.
    pub fn is(&self, planned: &CodeModule) -> bool {
        self.resources.keys().filter(|address| !address.starts_with("data.")).eq(&planned.resources)
            && self.calls.keys().eq(planned.calls.keys())
    }

    fn declare(&mut self, file: &File<'_>, block: &Block) {
        let add = |declarations: &mut Declarations, name: String, node: Rc<Node>| {
            declarations.entry(name).and_modify(|earlier| *earlier = None).or_insert(Some(node));
        };
        let name = block.labels.iter().map(|label| label.as_str()).collect::<Vec<_>>().join(".");
        match block.ident.as_str() {
            "resource" => add(&mut self.resources, name, file.block(block)),
            "data" => add(&mut self.resources, format!("data.{name}"), file.block(block)),
            "module" => add(&mut self.calls, name, file.block(block)),
            "locals" => {
                file.members(&block.body).into_iter().for_each(|(name, node)| add(&mut self.locals, name, node))
            }
            _ => {}
        }
    }
}

struct File<'a> {
    path: Rc<Path>,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl File<'_> {
    fn line(&self, item: &impl Span) -> u32 {
        let start = item.span().unwrap_or_default().start;
        self.line_ends.partition_point(|end| *end < start) as u32 + 1
    }

    fn node(&self, at: &impl Span, content: Content) -> Rc<Node> {
        Node::new(&self.path, self.line(at), content)
    }

    fn block(&self, block: &Block) -> Rc<Node> {
        self.node(&block.ident, Content::Body(self.members(&block.body)))
    }

    fn members(&self, body: &Body) -> Vec<(String, Rc<Node>)> {
        let mut by_type: BTreeMap<&str, Vec<Rc<Node>>> = BTreeMap::new();
        for block in body.blocks() {
            let (name, node) = match block.labels.first() {
                Some(name) if block.has_ident("dynamic") => (name.as_str(), self.node(&block.ident, Content::Unknown)),
                _ => (block.ident.as_str(), self.block(block)),
            };
            by_type.entry(name).or_default().push(node);
        }
        let blocks =
            by_type.into_iter().map(|(name, all)| (name, Node::new(&self.path, all[0].line, Content::Blocks(all))));
        let attributes = body.attributes().map(|it| (it.key.as_str(), self.node(&it.key, self.content(&it.value))));
        attributes.chain(blocks).map(|(name, node)| (name.to_owned(), node)).collect()
    }

    fn content(&self, expression: &Expression) -> Content {
        match expression {
            Expression::String(text) => Content::Scalar(text.to_string()),
            Expression::Bool(flag) => Content::Scalar(flag.value().to_string()),
            Expression::Number(number) => Content::Scalar(number.value().to_string()),
            Expression::Array(items) => Content::List(items.iter().map(|it| self.node(it, self.content(it))).collect()),
            Expression::Object(members) => {
                let member = |(key, value): (&ObjectKey, &hcl_edit::expr::ObjectValue)| {
                    let name = key.as_ident().map(|it| it.as_str()).or_else(|| key.as_expr()?.as_str());
                    (name.unwrap_or(ANY_KEY).to_owned(), self.node(key, self.content(value.expr())))
                };
                Content::Map(members.iter().map(member).collect())
            }
            Expression::Parenthesis(inner) => self.content(inner.inner()),
            Expression::HeredocTemplate(heredoc) => {
                match heredoc.template.span().and_then(|span| self.text.get(span)) {
                    Some(text) => Content::Heredoc(text.to_owned(), self.line(&heredoc.template)),
                    None => Content::Unknown,
                }
            }
            Expression::FuncCall(call) => self.call(call).unwrap_or(Content::Unknown),
            _ => match reference(expression) {
                Some(("local", name)) => Content::Local(name.to_owned()),
                _ => Content::Unknown,
            },
        }
    }

    fn call(&self, call: &FuncCall) -> Option<Content> {
        let first = call.args.get(0)?;
        match call.name.name.as_str() {
            "yamldecode" | "yamlencode" | "jsondecode" | "jsonencode" | "manifest_decode" => Some(self.content(first)),
            "file" => Some(Content::File { path: path_parts(first)?, is_template: false }),
            "templatefile" => Some(Content::File { path: path_parts(first)?, is_template: true }),
            "toset" | "fileset" => Some(Content::Set),
            _ => None,
        }
    }
}

/// Such as `("local", "labels")`.
fn reference(expression: &Expression) -> Option<(&str, &str)> {
    let traversal = expression.as_traversal()?;
    let [operator] = &traversal.operators[..] else { return None };
    let TraversalOperator::GetAttr(name) = operator.value() else { return None };
    Some((traversal.expr.as_variable()?.as_str(), name.as_str()))
}

fn path_parts(expression: &Expression) -> Option<Vec<PathPart>> {
    let part = |expression: &Expression| match reference(expression) {
        Some(("path", "module")) => Some(PathPart::ModuleFolder),
        Some(("path", "root")) => Some(PathPart::RootFolder),
        Some(("each", "key")) => Some(PathPart::EachKey),
        Some(("each", "value")) => Some(PathPart::EachValue),
        _ => expression.as_str().map(|text| PathPart::Text(text.to_owned())),
    };
    let Expression::StringTemplate(template) = expression else { return Some(vec![part(expression)?]) };
    let element = |element: &Element| match element {
        Element::Literal(text) => Some(PathPart::Text(text.to_string())),
        Element::Interpolation(interpolation) => part(&interpolation.expr),
        Element::Directive(_) => None,
    };
    template.iter().map(element).collect()
}
