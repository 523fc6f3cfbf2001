//! Loads the generated tables that map the provider's attributes to Kubernetes' fields.

use std::sync::LazyLock;

use crate::kube::tsv::rows;
use crate::value::Value;

static TABLES: LazyLock<Tables> = LazyLock::new(load);

struct Tables {
    /// Sorted by name.
    resources: Vec<Resource>,
    blocks: Vec<Block>,
}

pub struct Resource {
    name: &'static str,
    pub api_version: &'static str,
    pub kind: &'static str,
    block: usize,
}

pub struct Block {
    /// Sorted by name.
    pub attributes: Vec<Attribute>,
}

pub struct Attribute {
    pub name: &'static str,
    pub field: &'static str,
    pub conversion: Conversion,
    inner: Option<usize>,
    /// The provider fills it in when the code leaves it out.
    pub computed: bool,
    /// The provider sends nothing for a 0.
    pub zero_unsent: bool,
    /// The value that the provider sends when the code leaves the attribute out, if the API server keeps that value.
    pub null_is: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Plain,
    /// Text that is sent as a number if it is one.
    Integer,
    Octal,
    Base64,
    /// A block that stands for one object.
    Object,
    /// A block that stands for a list of objects.
    Objects,
    /// A block whose attributes belong to the object around it.
    Inline,
    /// A projected volume's sources, of which one block may hold many.
    Sources,
    Setting,
    Output,
}

pub fn resource(name: &str) -> Option<&'static Resource> {
    let resources = &TABLES.resources;
    resources.binary_search_by(|resource| resource.name.cmp(name)).ok().map(|at| &resources[at])
}

impl Resource {
    pub fn block(&self) -> &'static Block {
        &TABLES.blocks[self.block]
    }
}

impl Block {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

impl Attribute {
    pub fn inner(&self) -> Option<&'static Block> {
        self.inner.map(|at| &TABLES.blocks[at])
    }
}

fn load() -> Tables {
    let attributes: Vec<[&str; 6]> = rows(include_str!("../../../../tables/attributes.tsv")).collect();
    let by_block: Vec<&[[&str; 6]]> = attributes.chunk_by(|a, b| a[0] == b[0]).collect();
    let index_of = |id: &str| by_block.binary_search_by(|rows| rows[0][0].cmp(id)).ok();

    let attribute = |&[_, name, field, conversion, inner, flags]: &[&'static str; 6]| Attribute {
        name,
        field,
        conversion: match conversion {
            "integer" => Conversion::Integer,
            "octal" => Conversion::Octal,
            "base64" => Conversion::Base64,
            "object" => Conversion::Object,
            "objects" => Conversion::Objects,
            "inline" => Conversion::Inline,
            "sources" => Conversion::Sources,
            "setting" => Conversion::Setting,
            "output" => Conversion::Output,
            _ => Conversion::Plain,
        },
        inner: if inner.is_empty() { None } else { index_of(inner) },
        computed: flags.starts_with("computed"),
        zero_unsent: flags.ends_with("zero-unsent"),
        null_is: match flags {
            "null-is-false" => Some(false.into()),
            "null-is-0" => Some(0.into()),
            _ => None,
        },
    };
    let blocks = by_block.iter().map(|rows| Block { attributes: rows.iter().map(attribute).collect() });
    let resources =
        rows(include_str!("../../../../tables/resources.tsv")).filter_map(|[name, api_version, kind, block]| {
            Some(Resource { name, api_version, kind, block: index_of(block)? })
        });
    Tables { resources: resources.collect(), blocks: blocks.collect() }
}
