//! RSA keys, made anew by each process.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header};
use serde_json::{Value, json};

/// What PKCS#8 puts before a 2048-bit key. GitHub hands out PKCS#1.
const PKCS8_PREFIX: usize = 26;

pub static APP: LazyLock<Key> = LazyLock::new(Key::new);
pub static ISSUER: LazyLock<Key> = LazyLock::new(Key::new);

pub struct Key {
    pub pem: String,
    pair: KeyPair,
}

impl Key {
    fn new() -> Self {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let encoded = BASE64_STANDARD.encode(&pair.as_der().unwrap().as_ref()[PKCS8_PREFIX..]);
        let lines: Vec<&str> = encoded.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).collect();
        let label = "RSA PRIVATE KEY";
        Key { pem: format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n")), pair }
    }

    pub fn public(&self) -> DecodingKey {
        DecodingKey::from_rsa_der(self.pair.public_key().as_ref())
    }

    pub fn jwk(&self, id: &str) -> Value {
        let public = self.pair.public_key();
        let n = BASE64_URL_SAFE_NO_PAD.encode(public.modulus().big_endian_without_leading_zero());
        let e = BASE64_URL_SAFE_NO_PAD.encode(public.exponent().big_endian_without_leading_zero());
        json!({"kty": "RSA", "alg": "RS256", "use": "sig", "kid": id, "n": n, "e": e})
    }

    fn sign(&self, key_id: &str, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::RS256);
        header.kid = Some(key_id.to_owned());
        jsonwebtoken::encode(&header, claims, &EncodingKey::from_rsa_pem(self.pem.as_bytes()).unwrap()).unwrap()
    }
}

/// With the key that the fake's OIDC issuer publishes, at first as `key-1`.
pub fn sign_as_issuer(key_id: &str, claims: &Value) -> String {
    ISSUER.sign(key_id, claims)
}

/// With a key that no issuer publishes.
pub fn sign_as_stranger(key_id: &str, claims: &Value) -> String {
    APP.sign(key_id, claims)
}
