//! The secret texts of one plan, to be hunted wherever else they occur.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;

use super::{conceal, names};
use crate::value::{Secrecy, Text, Value};

/// Shorter texts occur by chance.
const SHORTEST: usize = 4;
/// Documents in strings in documents are followed this far.
const DEEPEST: usize = 4;

/// Keys whose values look random, and are not secret.
const FINGERPRINTS: [&str; 7] = ["tag", "image", "digest", "version", "revision", "commit", "targetRevision"];

#[derive(Default)]
pub struct Gathered {
    pub(super) texts: HashSet<Text>,
    /// Objects' names and namespaces. A password that equals one would be given away by hiding it.
    pub(super) public: HashSet<Text>,
    /// The kinds of the plan's objects, which are never secret.
    pub(super) kinds: HashSet<Text>,
    depth: usize,
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// A secret, with the credentials inside it: a part can be copied on its own.
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        if text.len() < SHORTEST || names::is_common_word(text) || !self.texts.insert(text.into()) {
            return;
        }
        // Certificates are public, and long.
        let is_certificate = text.starts_with("-----BEGIN CERTIFICATE") && !text.contains("PRIVATE");
        let mut is_document = false;
        self.nested(|secrets| {
            if let Some(mut content) = conceal::text("", text, true, secrets) {
                content.mark(Secrecy::InMarkedDocument);
                secrets.add_marked(&content);
                is_document = true;
            }
        });
        if !is_certificate && !is_document {
            self.add_random_parts(text);
        }
    }

    pub fn add_base64(&mut self, encoded: &str) {
        self.texts.extend((encoded.len() >= 8).then(|| encoded.into()));
        match STANDARD.decode(encoded.split_ascii_whitespace().collect::<String>()) {
            Ok(decoded) => self.add(&String::from_utf8_lossy(&decoded)),
            Err(_) => self.add(encoded),
        }
    }

    pub fn add_random_parts(&mut self, text: &str) {
        self.texts.extend(names::random_parts(text).map(Text::from));
    }

    /// What is only guessed to be secret is not hunted if it could be an ordinary word.
    pub fn add_guess(&mut self, text: &str) {
        if !is_word_like(text) {
            self.add(text);
        }
    }

    pub fn add_leaves(&mut self, value: &Value) {
        value.each_leaf(&mut |leaf| leaf.scalar_text().iter().for_each(|text| self.add(text)));
    }

    pub fn add_if_credential(&mut self, name: &str, value: &Value) {
        if let Some(text) = value.as_str().filter(|text| names::is_credential(name, text)) {
            self.add_guess(text);
        }
    }

    /// Every marked leaf; of a marked document, those that look like credentials.
    pub fn add_marked(&mut self, value: &Value) {
        self.add_marked_under("", value);
    }

    fn add_marked_under(&mut self, name: &str, value: &Value) {
        match value {
            Value::Sensitive(Secrecy::InMarkedDocument, leaf) => {
                self.add_if_credential(name, leaf);
                if let Some(text) = leaf.as_str().filter(|_| !FINGERPRINTS.contains(&name)) {
                    self.add_random_parts(text);
                }
            }
            Value::Sensitive(_, leaf) => self.add_leaves(leaf),
            Value::List(items) => items.iter().for_each(|item| self.add_marked_under(name, item)),
            Value::Map(map) => map.iter().for_each(|(key, member)| self.add_marked_under(key, member)),
            _ => {}
        }
    }

    /// What names an object, as far as it has no mark.
    pub fn add_public(&mut self, object: &Value) {
        let unmarked = |dotted| if let Value::String(text) = object.at(dotted) { Some(text.clone()) } else { None };
        self.public.extend(["metadata.name", "metadata.namespace"].into_iter().filter_map(unmarked));
        self.kinds.extend(unmarked("kind"));
    }

    pub(super) fn nested(&mut self, look_inside: impl FnOnce(&mut Self)) {
        if self.depth < DEEPEST {
            self.depth += 1;
            look_inside(self);
            self.depth -= 1;
        }
    }
}

/// Short, or made like a name: such a secret is also an ordinary word.
pub fn is_word_like(text: &str) -> bool {
    let is_name = text.len() < 24 && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-._".contains(&byte));
    text.len() < 8 || is_name
}
