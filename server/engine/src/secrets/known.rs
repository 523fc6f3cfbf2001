//! Collects the text of every secret in a plan, so that the `Redactor` can hide its copies elsewhere. A text that is
//! also an ordinary word is often left out, because hiding every copy of it would make the review unreadable.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;

use super::detect::vocabulary::COMMON_WORDS;
use super::detect::{names, placeholders, spelling};
use super::mark;
use super::search_cache::SearchCache;
use crate::parallel;
use crate::value::{Secrecy, Text, Value, document};

/// A shorter text occurs by chance too often to be searched for.
const MIN_SECRET_BYTES: usize = 4;

/// Keys whose values look random but are not secret.
const VERSION_KEYS: [&str; 7] = ["tag", "image", "digest", "version", "revision", "commit", "targetRevision"];

/// The secrets found so far in one plan, and the public names that must not be mistaken for them.
#[derive(Default)]
pub struct KnownSecrets {
    pub(super) texts: HashSet<Text>,
    /// Values that are hidden only because they look generated.
    pub(super) generated: HashSet<Text>,
    /// What a chart has been seen to make of a secret. It is hidden even where it looks like a word or is a name.
    pub(super) derived: HashSet<Text>,
    /// Objects' names, namespaces and ids, and the roles that they bind. If a password equals one of these, hiding the
    /// name would reveal the password.
    pub(super) public: HashSet<Text>,
    /// The kinds of the plan's objects, which are never secret.
    pub(super) kinds: HashSet<Text>,
    /// The names of the plan's Secrets. In `secret: db`, such a name is a reference and not a credential.
    secret_names: HashSet<Text>,
    pub(super) search_cache: SearchCache,
    /// How many documents deep the search is, where a string in one document holds another.
    depth: usize,
    /// While one thread searches a part of the plan: what was known before the plan was split.
    earlier: Option<Arc<KnownSecrets>>,
}

impl KnownSecrets {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn has(&self, text: &str) -> bool {
        self.texts.contains(text) || self.earlier.as_ref().is_some_and(|earlier| earlier.has(text))
    }

    pub(super) fn is_secret_name(&self, text: &str) -> bool {
        self.earlier.as_deref().unwrap_or(self).secret_names.contains(text)
    }

    /// Like [`parallel::map`], for work that finds secrets.
    pub fn map_in_parallel<Item: Send, Output: Send>(
        &mut self,
        items: impl ExactSizeIterator<Item = Item>,
        work: impl Fn(Item, &mut KnownSecrets) -> Output + Sync,
    ) -> Vec<Output> {
        if items.len() < parallel::MIN_ITEMS {
            return items.map(|item| work(item, self)).collect();
        }
        let earlier = Arc::new(std::mem::take(self));
        let parts = parallel::in_parts(items, |part| {
            let search_cache = earlier.search_cache.clone();
            let mut found = KnownSecrets { earlier: Some(Arc::clone(&earlier)), search_cache, ..Self::default() };
            let outputs: Vec<Output> = part.into_iter().map(|item| work(item, &mut found)).collect();
            (outputs, KnownSecrets { earlier: None, ..found })
        });
        *self = Arc::into_inner(earlier).expect("every part has let go of it");
        let mut all = Vec::new();
        for (outputs, found) in parts {
            self.merge(found);
            all.extend(outputs);
        }
        all
    }

    fn merge(&mut self, other: KnownSecrets) {
        // With no `..`, a new field cannot be forgotten here.
        let KnownSecrets {
            texts,
            generated,
            derived,
            public,
            kinds,
            secret_names,
            search_cache: _,
            depth: _,
            earlier: _,
        } = other;
        self.texts.extend(texts);
        self.generated.extend(generated);
        self.derived.extend(derived);
        self.public.extend(public);
        self.kinds.extend(kinds);
        self.secret_names.extend(secret_names);
    }

    /// Adds a secret and the credentials inside it, because a part can be copied on its own.
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        let is_common = || placeholders::is_switch(text) || COMMON_WORDS.has(text);
        if text.len() < MIN_SECRET_BYTES || is_common() || !self.texts.insert(text.into()) {
            return;
        }
        // Certificates are public, and long.
        let is_certificate = text.starts_with("-----BEGIN CERTIFICATE") && !text.contains("PRIVATE");
        let mut is_document = false;
        self.nested(|secrets| {
            if let Some(mut content) = mark::search_text(text, true, secrets) {
                content.mark(Secrecy::InMarkedDocument);
                secrets.add_marked(&content);
                is_document = true;
            }
        });
        if !is_certificate && !is_document {
            self.add_random_parts(text);
        }
    }

    /// Adds an entry of a Secret, unless it looks like a user name, a host, a port or a switch. Secrets often hold
    /// those beside their credentials, and they are ordinary words everywhere else.
    pub fn add_entry(&mut self, key: &str, text: &str) {
        let is_plain = spelling::random_parts(text).next().is_none() && !spelling::is_password_like(text);
        let is_one_word = !text.trim().contains(char::is_whitespace);
        let is_ordinary = match names::likelihood(key) {
            _ if names::is_setting_name(key) => is_one_word && !text.contains(['@', '=']) || is_word_like(text),
            Some(_) => false,
            None => text.len() < 12 && is_word_like(text) && !text.bytes().all(|byte| byte.is_ascii_digit()),
        };
        if !(is_plain && is_ordinary) {
            self.add(text);
        }
    }

    /// Adds a base64 entry of a Secret, both decoded and as it is written.
    pub fn add_encoded_entry(&mut self, key: &str, encoded: &str) {
        let decoded = STANDARD.decode(encoded.split_ascii_whitespace().collect::<String>()).ok();
        match decoded.map(String::from_utf8) {
            Some(Ok(text)) => self.add_entry(key, &text),
            Some(Err(binary)) => self.add(&String::from_utf8_lossy(binary.as_bytes())),
            None => return self.add_entry(key, encoded),
        }
        self.texts.extend((encoded.len() >= 8).then(|| encoded.into()));
    }

    pub fn add_derived(&mut self, text: &str) {
        self.add(text);
        self.derived.extend(self.has(text).then(|| text.into()));
    }

    pub fn add_random_parts(&mut self, text: &str) {
        self.texts.extend(spelling::random_parts(text).map(Text::from));
    }

    /// Adds a text that may be a secret, unless it could be an ordinary word.
    pub fn add_guess(&mut self, text: &str) {
        if !is_word_like(text) {
            self.add(text);
        }
    }

    /// Adds a text that is certainly a credential. Unlike `add_guess`, this also takes a passphrase such as
    /// `correct-horse`.
    pub fn add_credential(&mut self, text: &str) {
        if !is_word_like(text) || text.len() >= 10 && spelling::is_passphrase(text) {
            self.add(text);
        }
    }

    /// Adds every scalar of a value that is sensitive as a whole.
    pub fn add_leaves(&mut self, value: &Value) {
        self.add_leaves_under("", value);
    }

    fn add_leaves_under(&mut self, name: &str, value: &Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.add_leaves_under(name, item)),
            Value::Map(map) => map.iter().for_each(|(key, member)| self.add_leaves_under(key, member)),
            // A login is often marked as a whole, with its user name and its port.
            leaf => {
                leaf.scalar_text().filter(|text| !is_part_of_login(name, text)).iter().for_each(|text| self.add(text))
            }
        }
    }

    pub fn add_if_credential(&mut self, name: &str, value: &Value) {
        if let Some(text) = value.as_str().filter(|text| names::is_credential(name, text)) {
            self.add_guess(text);
        }
    }

    /// Adds every marked scalar. From a document that is marked as a whole, it adds only what looks like a credential.
    pub fn add_marked(&mut self, value: &Value) {
        self.add_marked_under("", value);
    }

    fn add_marked_under(&mut self, name: &str, value: &Value) {
        match value {
            Value::Sensitive(Secrecy::InMarkedDocument, leaf) => {
                self.add_if_credential(name, leaf);
                if let Some(text) = leaf.as_str().filter(|_| !VERSION_KEYS.contains(&name)) {
                    self.add_random_parts(text);
                }
            }
            // `mark_secret_data` adds these, because it knows each entry's key and encoding.
            Value::Sensitive(Secrecy::SecretData, _) => {}
            Value::Sensitive(_, leaf) => self.add_leaves_under(name, leaf),
            Value::List(items) => items.iter().for_each(|item| self.add_marked_under(name, item)),
            Value::Map(map) => map.iter().for_each(|(key, member)| self.add_marked_under(key, member)),
            _ => {}
        }
    }

    /// Records an object's name, namespace, kind and role as public, unless they are marked sensitive.
    pub fn add_public(&mut self, object: &Value) {
        let unmarked = |dotted| if let Value::String(text) = object.at(dotted) { Some(text.clone()) } else { None };
        self.public.extend(["metadata.name", "metadata.namespace", "roleRef.name"].into_iter().filter_map(unmarked));
        self.kinds.extend(unmarked("kind"));
    }

    pub fn add_secret_name(&mut self, name: &str) {
        self.secret_names.insert(name.into());
    }

    /// Runs `look_inside` one document deeper, unless that is past the limit.
    pub(super) fn nested(&mut self, look_inside: impl FnOnce(&mut Self)) {
        if self.descend() {
            look_inside(self);
            self.ascend();
        }
    }

    /// Goes one document deeper. Returns false, and stays where it is, at the limit.
    pub(super) fn descend(&mut self) -> bool {
        let has_room = self.depth < document::MAX_DEPTH;
        self.depth += usize::from(has_room);
        has_room
    }

    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }
}

/// Whether the text could be a port or a count. Those occur inside longer numbers and words by chance.
pub(super) fn is_short_number(text: &str) -> bool {
    text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_part_of_login(name: &str, text: &str) -> bool {
    let is_user = || ["user", "username"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
    is_short_number(text) && names::is_setting_name(name) || is_word_like(text) && is_user()
}

/// Whether the text is short or is spelled like a name, so that it could also be an ordinary word.
pub fn is_word_like(text: &str) -> bool {
    let is_name = text.len() < 24 && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-._".contains(&byte));
    text.len() < 8 || is_name
}
