//! The provider writes a hash in place of each `set_sensitive` text, wherever a rendered manifest has it. When such a
//! text changes, the same word is hashed in one manifest and plain in the other.

use shake::{ExtendableOutput, Shake256};

use crate::plan::Sides;
use crate::value::{Map, Text, Value};

const OPENING: &str = "(sensitive value ";

/// A text, and what the provider writes for it.
pub struct Redaction {
    clear: Text,
    hashed: String,
}

/// Provider 2.x hashes each entry's value, and 3.x its name.
pub fn candidates(sides: &Sides) -> Vec<Redaction> {
    let entries = [&sides.before, &sides.after].into_iter().flat_map(|side| side.get("set_sensitive").items());
    let texts = entries.flat_map(|entry| ["name", "value"].map(|part| entry.get(part).scalar_text()));
    let redaction = |clear: Text| {
        let mut hash = [0; 8];
        Shake256::digest_xof(clear.as_bytes(), &mut hash);
        Redaction { clear, hashed: format!("{OPENING}{:016x})", u64::from_be_bytes(hash)) }
    };
    texts.flatten().filter(|text| !text.is_empty()).map(redaction).collect()
}

/// Hashes in `objects`, which were read from `own`, what only the `other` manifest has hashed.
pub fn redact_like(objects: &mut Value, own: &str, other: &str, candidates: &[Redaction]) {
    for redaction in candidates.iter().filter(|it| other.contains(&it.hashed) && !own.contains(&it.hashed)) {
        redaction.apply(objects);
    }
}

impl Redaction {
    fn apply(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.in_text(text),
            Value::List(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Map(map) => {
                map.iter_mut().for_each(|(_, member)| self.apply(member));
                *map =
                    std::mem::take(map).into_iter().map(|(key, member)| (self.in_text(&key), member)).collect::<Map>();
            }
            _ => {}
        }
    }

    /// The hashes that the text has already stay as they are.
    fn in_text(&self, text: &str) -> Text {
        let mut parts = text.split(OPENING);
        let mut redacted = parts.next().unwrap_or_default().replace(&*self.clear, &self.hashed);
        for part in parts {
            let (hash, rest) = part.split_at(part.find(')').map_or(0, |end| end + 1));
            redacted.extend([OPENING, hash, &rest.replace(&*self.clear, &self.hashed)]);
        }
        redacted.into()
    }
}
