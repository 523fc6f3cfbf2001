//! The RSA keys of the fake App and the fake OIDC issuer. Each test process makes its own, so none is committed.

use std::process::Command;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

/// What PKCS#8 puts before a 2048-bit key. GitHub hands out PKCS#1.
const PKCS8_PREFIX: usize = 26;

pub static APP: LazyLock<Key> = LazyLock::new(Key::new);
pub static ISSUER: LazyLock<Key> = LazyLock::new(Key::new);

pub struct Key {
    pub pem: String,
    pair: RsaKeyPair,
}

impl Key {
    fn new() -> Self {
        // ring cannot generate RSA keys.
        let made = Command::new("openssl").args(["genrsa", "2048"]).output().expect("the tests need `openssl`");
        let der = match PrivateKeyDer::from_pem_slice(&made.stdout).expect("`openssl genrsa` prints a key") {
            PrivateKeyDer::Pkcs8(key) => key.secret_pkcs8_der()[PKCS8_PREFIX..].to_vec(),
            key => key.secret_der().to_vec(),
        };
        let encoded = BASE64_STANDARD.encode(&der);
        let lines: Vec<&str> = encoded.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).collect();
        let label = "RSA PRIVATE KEY";
        let pem = format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"));
        Key { pem, pair: RsaKeyPair::from_der(&der).unwrap() }
    }

    fn public(&self) -> RsaPublicKeyComponents<Vec<u8>> {
        self.pair.public().into()
    }

    pub fn jwk(&self, id: &str) -> Value {
        let RsaPublicKeyComponents { n, e } = self.public();
        let [n, e] = [n, e].map(|number| BASE64_URL_SAFE_NO_PAD.encode(number));
        json!({"kty": "RSA", "alg": "RS256", "use": "sig", "kid": id, "n": n, "e": e})
    }

    fn sign(&self, key_id: &str, claims: &Value) -> String {
        let header = json!({"typ": "JWT", "alg": "RS256", "kid": key_id});
        let message = [&header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.pair.public().modulus_len()];
        self.pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).unwrap();
        format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
    }

    /// The header and the claims of a JWT, if this key signed it.
    pub fn verify(&self, token: &str) -> Option<(Value, Value)> {
        let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
        let (message, signature) = token.rsplit_once('.')?;
        self.public().verify(&RSA_PKCS1_2048_8192_SHA256, message.as_bytes(), &decode(signature)?).ok()?;
        let (header, claims) = message.split_once('.')?;
        Some((serde_json::from_slice(&decode(header)?).ok()?, serde_json::from_slice(&decode(claims)?).ok()?))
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
