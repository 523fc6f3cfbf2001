//! Random tokens, digests, signatures, and encryption of stored credentials.

use anyhow::anyhow;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::{digest, hmac, rand};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

/// 256 random bits, safe in a URL, a header and a cookie.
pub fn random_token() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>())
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    rand::SecureRandom::fill(&rand::SystemRandom::new(), &mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    digest::digest(&digest::SHA256, bytes.as_ref()).as_ref().to_vec()
}

/// Without the secret, nobody can test a guess of the content against this.
pub fn keyed_digest(secret: &SecretString, content: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes()), content).as_ref().to_vec()
}

pub fn is_same_secret(secret: &SecretString, offered: &str) -> bool {
    sha256(secret.expose_secret()).ct_eq(&sha256(offered)).into()
}

pub fn is_signed(secret: &SecretString, body: &[u8], signature: &[u8]) -> bool {
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes()), body, signature).is_ok()
}

/// Encrypts under a secret: `KUBEPLAN_SECRET_KEY` for the App's credentials, or a session's cookie for a person's
/// tokens. What is encrypted for one purpose cannot be decrypted for another.
pub struct Cipher(LessSafeKey);

impl Cipher {
    pub fn new(secret: &SecretString) -> Self {
        let key =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"kubeplan vault 1"), secret.expose_secret().as_bytes());
        Cipher(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.as_ref()).expect("a SHA-256 tag is an AES-256 key")))
    }

    pub fn encrypt(&self, purpose: &str, mut content: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let nonce = random_bytes::<NONCE_LEN>();
        let encrypted =
            self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(purpose), &mut content);
        encrypted.map_err(|_| anyhow!("encryption failed"))?;
        Ok([&nonce[..], &content].concat())
    }

    /// `None` where it was encrypted under another key, or altered.
    pub fn decrypt(&self, purpose: &str, encrypted: &[u8]) -> Option<Vec<u8>> {
        let (nonce, content) = encrypted.split_first_chunk::<NONCE_LEN>()?;
        let mut content = content.to_vec();
        Some(
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(purpose), &mut content).ok()?.to_vec(),
        )
    }
}
