//! Hides each field, key and name that comes out differently when the chart is rendered with other secrets.

use foldhash::HashSet;

use super::counterparts::{counterparts, same_item};
use super::{Identity, identity};
use crate::evidence::{Manifest, SecretProbe};
use crate::kube::manifest::{self, Document};
use crate::secrets::{KnownSecrets, is_word_like};
use crate::value::{Secrecy, Value};

/// A shorter piece of a key or a name is in a secret by chance too often.
const MIN_PART_BYTES: usize = 4;
const SEPARATORS: [char; 4] = ['-', '.', '_', '/'];

/// `other_side` has the objects of the release's other side.
pub fn hide(
    documents: &mut [Document<'_>],
    manifest: &Manifest,
    other_side: &HashSet<Identity>,
    secrets: &mut KnownSecrets,
) {
    let (probe, stand_ins) = match &manifest.secret_probe {
        SecretProbe::NotNeeded => return,
        SecretProbe::Rendered { text, stand_ins } => (manifest::documents(text).unwrap_or_default(), &stand_ins[..]),
        SecretProbe::Refused { stand_ins } => (Vec::new(), &stand_ins[..]),
    };
    let known = stand_ins.iter().filter(|(secret, _)| secrets.has(secret));
    let mut hider = Hider {
        masked_anyway: known.clone().filter(|(secret, _)| !is_word_like(secret)).collect(),
        in_lower_case: known.map(|(secret, _)| secret.to_lowercase()).collect(),
        secrets,
    };
    for (probed, document) in counterparts(documents, &probe).into_iter().zip(documents) {
        // Helm does not treat these files as templates.
        if document.is_in_crds_folder() {
            continue;
        }
        let probed = probed.unwrap_or(&Value::Null);
        let body = &mut document.body;
        let is_on_both_sides = other_side.contains(&identity(body));
        let header = ["apiVersion", "kind", "metadata.namespace", "metadata.name"].map(|it| (it, body.at(it).clone()));
        let has_other_name = !probed.is_null() && body.at("metadata.name") != probed.at("metadata.name");
        let is_drawn = has_other_name && manifest.draws_at_random && !is_on_both_sides;
        if has_other_name && !is_drawn {
            let [name, probed] = [&*body, probed].map(|it| it.at("metadata.name").scalar_text().unwrap_or_default());
            hider.add_derived_parts(&name, &probed);
        }
        hider.value(body, probed);
        // An object's identity is shown, except for the known secrets in it.
        header.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(dotted, value)| body.set(dotted, value));
        if is_drawn {
            body.set("metadata.name", Value::Unknown);
        }
    }
}

struct Hider<'a> {
    /// Copies of these secrets are masked wherever they stand, so the text around them can be shown.
    masked_anyway: Vec<&'a (String, String)>,
    /// The values that are certainly secret, and not just in a document that is marked as a whole.
    in_lower_case: Vec<String>,
    secrets: &'a mut KnownSecrets,
}

impl Hider<'_> {
    fn value(&mut self, value: &mut Value, probed: &Value) {
        match value {
            _ if value == probed => {}
            Value::Map(map) => {
                let other_keys: Vec<&str> =
                    probed.entries().map(|(key, _)| key).filter(|key| map.get(key).is_none()).collect();
                let other_keys = other_keys.join(" ");
                for (key, member) in map.iter_mut() {
                    if probed.as_map().is_none() {
                        self.add_if_likely_derived(key);
                    } else if !other_keys.is_empty() && probed.as_map().is_some_and(|it| it.get(key).is_none()) {
                        self.add_derived_parts(key, &other_keys);
                        self.secrets.add_guess(key);
                    }
                    self.value(member, probed.get(key));
                }
            }
            Value::List(items) => {
                let count = items.len();
                for (index, item) in items.iter_mut().enumerate() {
                    let probed = same_item(item, index, count, probed);
                    self.value(item, probed);
                }
            }
            Value::String(text) if self.only_copies_secrets(text, probed) => {}
            leaf => leaf.mark(Secrecy::InMarkedDocument),
        }
    }

    fn only_copies_secrets(&self, text: &str, probed: &Value) -> bool {
        let replace = |text: String, (secret, stand_in): &&(String, String)| text.replace(secret, stand_in);
        probed.as_str().is_some_and(|probed| self.masked_anyway.iter().fold(text.to_owned(), replace) == probed)
    }

    /// A key or a name such as `settings-3fa9c1d2` may hold a hash or a piece of a secret. `probed` is what the other
    /// render has in its place.
    fn add_derived_parts(&mut self, text: &str, probed: &str) {
        for part in text.split(SEPARATORS).filter(|part| part.len() >= MIN_PART_BYTES && !probed.contains(part)) {
            if is_hash(part) || self.in_lower_case.iter().any(|secret| secret.contains(&part.to_lowercase())) {
                self.secrets.add_derived(part);
            } else if part.len() >= 6 && part.contains(char::is_numeric) {
                self.secrets.add(part);
            }
        }
    }

    /// With no other render to compare, only a hash or a piece of a generated secret counts. A piece of a URL or of a
    /// passphrase is more likely an ordinary word.
    fn add_if_likely_derived(&mut self, key: &str) {
        for part in key.split(SEPARATORS).filter(|part| part.len() >= 6) {
            let is_source = |secret: &String| {
                secret
                    .split(|it: char| !it.is_alphanumeric())
                    .any(|run| run.len() >= 16 && run.contains(&part.to_lowercase()))
            };
            if is_hash(part) || self.in_lower_case.iter().any(is_source) {
                self.secrets.add_derived(part);
            }
        }
    }
}

fn is_hash(part: &str) -> bool {
    part.len() >= 6 && part.bytes().all(|byte| byte.is_ascii_hexdigit())
}
