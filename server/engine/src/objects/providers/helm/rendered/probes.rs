//! Finds the fields of a rendered chart that must be hidden, and those that are unknown.
//!
//! A template can turn a secret into anything, such as `{{ printf "x:%s" .Values.token | sha256sum }}`. So the chart is
//! rendered a second time with other secrets, and every field that differs is hidden. Unknown and random fields are
//! found in the same way.

use foldhash::{HashMap, HashSet};

use super::{Identity, identity};
use crate::evidence::{Manifest, SecretProbe};
use crate::kube::manifest::{self, Document};
use crate::secrets::{KnownSecrets, is_word_like};
use crate::value::{Secrecy, Value};

pub fn apply(
    old: &mut [Document<'_>],
    of_old: Option<&Manifest>,
    new: &mut [Document<'_>],
    of_new: Option<&Manifest>,
    secrets: &mut KnownSecrets,
) {
    let [old_names, new_names] = [&*old, &*new].map(|side| side.iter().map(|it| identity(&it.body)).collect());
    let old_bodies: HashMap<Identity, Value> = match of_new.and_then(|new| new.unknown_probe.as_ref()) {
        Some(_) => old.iter().map(|document| (identity(&document.body), document.body.clone())).collect(),
        None => HashMap::default(),
    };
    // The names are read before either step, since both may replace them.
    let identities: Vec<Identity> = new.iter().map(|document| identity(&document.body)).collect();
    if let Some(manifest) = of_old {
        hide(old, manifest, &new_names, secrets);
    }
    let Some(manifest) = of_new else { return };
    let probe = manifest.unknown_probe.as_deref().and_then(|text| manifest::documents(text).ok());
    let counterparts = probe.as_ref().map(|probe| counterparts(new, probe));
    hide(new, manifest, &old_names, secrets);
    for ((document, probed), name) in new.iter_mut().zip(counterparts.unwrap_or_default()).zip(identities) {
        let Some(probed) = probed else { continue };
        // With no unknown value, a field that is as before has been looked up, and stays.
        let kept = old_bodies.get(&name).filter(|_| !manifest.has_unknown_values).unwrap_or(&Value::Null);
        mark_unknown(&mut document.body, probed, kept, manifest.has_unknown_values);
    }
}

/// `other_side` has the objects of the release's other side.
fn hide(
    documents: &mut [Document<'_>],
    manifest: &Manifest,
    other_side: &HashSet<Identity>,
    secrets: &mut KnownSecrets,
) {
    let (probe, stand_ins) = match &manifest.secret_probe {
        SecretProbe::NotNeeded => return,
        SecretProbe::Rendered { text, stand_ins } => (manifest::documents(text).unwrap_or_default(), &stand_ins[..]),
        SecretProbe::Refused => (Vec::new(), &[][..]),
    };
    let is_masked_anyway = |(secret, _): &&(String, String)| secrets.has(secret) && !is_word_like(secret);
    let mut hider = Hider { masked_anyway: stand_ins.iter().filter(is_masked_anyway).collect(), secrets };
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
            hider.add_derived_parts(body.at("metadata.name"), probed.at("metadata.name"));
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
    secrets: &'a mut KnownSecrets,
}

impl Hider<'_> {
    fn value(&mut self, value: &mut Value, probed: &Value) {
        match value {
            _ if value == probed => {}
            Value::Map(map) => {
                let has_other_keys = probed.entries().any(|(key, _)| map.get(key).is_none());
                for (key, member) in map.iter_mut() {
                    if has_other_keys && probed.as_map().is_some_and(|probed| probed.get(key).is_none()) {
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

    /// A name such as `settings-3fa9c1d2` may end in a hash of a secret.
    fn add_derived_parts(&mut self, name: &Value, probed: &Value) {
        let (name, probed) = (name.as_str().unwrap_or_default(), probed.as_str().unwrap_or_default());
        let is_derived = |part: &&str| part.len() >= 6 && part.contains(char::is_numeric) && !probed.contains(part);
        name.split(['-', '.']).filter(is_derived).for_each(|part| self.secrets.add(part));
    }
}

/// A field that equals `kept` is left as it is.
fn mark_unknown(value: &mut Value, probed: &Value, kept: &Value, may_grow: bool) {
    match (&mut *value, probed) {
        (Value::Map(map), Value::Map(other)) => {
            for (key, member) in map.iter_mut() {
                mark_unknown(member, probed.get(key), kept.get(key), may_grow);
            }
            for (key, _) in other.iter().filter(|(_, member)| may_grow && !member.is_null()) {
                if map.get(key).is_none() {
                    map.insert(key, Value::Unknown);
                }
            }
        }
        (Value::List(items), Value::List(other)) if items.len() == other.len() => {
            for (index, (item, probed)) in items.iter_mut().zip(other).enumerate() {
                let kept = same_item(item, index, other.len(), kept);
                mark_unknown(item, probed, kept, may_grow);
            }
        }
        (own, _) if !own.equals_unmarked(probed) && !own.equals_unmarked(kept) => *value = Value::Unknown,
        _ => {}
    }
}

/// The item of `list` that corresponds to `item`, which is at `index` in a list of `count` items.
fn same_item<'a>(item: &Value, index: usize, count: usize, list: &'a Value) -> &'a Value {
    let items = list.items();
    if items.len() == count {
        return &items[index];
    }
    let has_same_name = |other: &&Value| !item.get("name").is_null() && item.get("name").plain() == other.get("name");
    items
        .iter()
        .find(|other| item.equals_unmarked(other))
        .or_else(|| items.iter().find(has_same_name))
        .unwrap_or(&Value::Null)
}

/// For each object, the same object in another render: the one of its name, or else the one at its place in its file.
pub fn counterparts<'a>(documents: &[Document<'_>], probe: &'a [Document<'_>]) -> Vec<Option<&'a Value>> {
    let place = |document: &Document<'_>| (document.source.to_owned(), document.body.get("kind").scalar_text());
    let own: HashSet<Identity> = documents.iter().map(|document| identity(&document.body)).collect();
    let mut by_name = HashMap::default();
    let mut renamed: HashMap<_, Vec<&Value>> = HashMap::default();
    for document in probe.iter().rev() {
        match identity(&document.body) {
            name if own.contains(&name) => drop(by_name.insert((place(document), name), &document.body)),
            _ => renamed.entry(place(document)).or_default().push(&document.body),
        }
    }
    let counterpart = |document: &Document<'_>| {
        let named = by_name.get(&(place(document), identity(&document.body))).copied();
        named.or_else(|| renamed.get_mut(&place(document))?.pop())
    };
    documents.iter().map(counterpart).collect()
}
