//! Fingerprints of hidden values, which tell whether two plans hide the same value.
//!
//! A fingerprint is an HMAC under a key that only CI holds. Someone who has the Report but not the key cannot test a
//! guess, however weak the password is. The same value gets another fingerprint in every other place.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::report::{Path, Step};
use crate::value::Value;

const DIGEST_BYTES: usize = 16;

#[derive(Clone)]
pub struct FingerprintKey(Hmac<Sha256>);

impl FingerprintKey {
    pub fn new(secret: &[u8]) -> Self {
        FingerprintKey(Hmac::new_from_slice(secret).expect("an HMAC takes a key of any length"))
    }

    /// Tells a changed key from a changed value.
    pub fn id(&self) -> String {
        finish(self.0.clone().chain_update("key id"))
    }
}

/// Takes the fingerprints of one plan.
#[derive(Clone, Copy)]
pub struct Fingerprinter<'a> {
    pub key: &'a FingerprintKey,
    /// What `plantimestamp()` returned. It differs in every plan, so it is left out of every text.
    pub plan_time: Option<&'a str>,
}

impl Fingerprinter<'_> {
    /// `None` stands for a field that is removed.
    pub fn of(&self, place: &Place, value: Option<&Value>) -> String {
        self.of_all([(place.clone(), value)])
    }

    /// One fingerprint for several values.
    pub fn of_all<'v>(&self, values: impl IntoIterator<Item = (Place, Option<&'v Value>)>) -> String {
        let mut mac = self.key.0.clone();
        for (place, value) in values {
            write(&mut mac, b'@', &place.0);
            value.into_iter().for_each(|value| self.write_value(&mut mac, value));
        }
        finish(mac)
    }

    fn write_value(&self, mac: &mut Hmac<Sha256>, value: &Value) {
        match value.plain() {
            Value::String(text) => match self.plan_time.filter(|time| text.contains(time)) {
                Some(time) => write(mac, b't', &text.replace(time, "\0")),
                None => write(mac, b's', text),
            },
            Value::List(items) => {
                write(mac, b'[', &items.len().to_string());
                items.iter().for_each(|item| self.write_value(mac, item));
            }
            Value::Map(map) => {
                write(mac, b'{', &map.len().to_string());
                for (key, member) in map.iter() {
                    write(mac, b'k', key);
                    self.write_value(mac, member);
                }
            }
            scalar => write(mac, b'v', &scalar.to_string()),
        }
    }
}

fn write(mac: &mut Hmac<Sha256>, tag: u8, text: &str) {
    mac.update(&[tag]);
    mac.update(&(text.len() as u64).to_be_bytes());
    mac.update(text.as_bytes());
}

fn finish(mac: Hmac<Sha256>) -> String {
    hex::encode(&mac.finalize().into_bytes()[..DIGEST_BYTES])
}

/// Where a value is. A list item counts by its `name` if it has one, so a value has the same place whether a plan changes
/// only that value or adds the whole list.
#[derive(Clone)]
pub struct Place(String);

impl Place {
    pub fn new(root: &str) -> Self {
        Place(root.to_owned())
    }

    pub fn field(&self, name: &str) -> Self {
        Place(format!("{}\0{name}", self.0))
    }

    pub fn item(&self, index: usize, item: &Value) -> Self {
        self.field(&item.get("name").scalar_text().unwrap_or_else(|| index.to_string().into()))
    }

    pub fn at(&self, path: &Path) -> Self {
        path.0.iter().fold(self.clone(), |place, step| match step {
            Step::Field(name) => place.field(name),
            Step::Item(key) if key.contains_key("name") => place.field(&key["name"].to_string()),
            Step::Item(_) => place,
            Step::Index(index) => place.field(&index.to_string()),
        })
    }
}
