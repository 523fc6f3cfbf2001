//! Lets jsonwebtoken sign and verify RS256 with ring. Its own backends would each add a second crypto library.

use jsonwebtoken::crypto::{CryptoProvider, JwtSigner, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::{ErrorKind, Result};
use jsonwebtoken::signature::{Error, Signer, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind, EncodingKey, Header, Validation};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};
use serde::Serialize;
use serde::de::DeserializeOwned;

static PROVIDER: CryptoProvider =
    CryptoProvider { signer_factory: signer, verifier_factory: verifier, key_utils: KeyUtils::new_unimplemented() };

pub fn sign(claims: &impl Serialize, key: &EncodingKey) -> Result<String> {
    PROVIDER.install_default().ok();
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), claims, key)
}

pub fn verify<C: DeserializeOwned>(token: &str, key: &DecodingKey, validation: &Validation) -> Result<C> {
    PROVIDER.install_default().ok();
    Ok(jsonwebtoken::decode(token, key, validation)?.claims)
}

struct Rs256<K>(K);

fn signer(algorithm: &Algorithm, key: &EncodingKey) -> Result<Box<dyn JwtSigner>> {
    match (algorithm, RsaKeyPair::from_der(key.as_bytes())) {
        (Algorithm::RS256, Ok(pair)) => Ok(Box::new(Rs256(pair))),
        _ => Err(ErrorKind::InvalidKeyFormat.into()),
    }
}

fn verifier(algorithm: &Algorithm, key: &DecodingKey) -> Result<Box<dyn JwtVerifier>> {
    match (algorithm, key.kind()) {
        (Algorithm::RS256, DecodingKeyKind::RsaModulusExponent { n, e }) => {
            Ok(Box::new(Rs256(RsaPublicKeyComponents { n: n.clone(), e: e.clone() })))
        }
        _ => Err(ErrorKind::InvalidKeyFormat.into()),
    }
}

impl Signer<Vec<u8>> for Rs256<RsaKeyPair> {
    fn try_sign(&self, message: &[u8]) -> std::result::Result<Vec<u8>, Error> {
        let mut signature = vec![0; self.0.public().modulus_len()];
        self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).map_err(|_| Error::new())?;
        Ok(signature)
    }
}

impl JwtSigner for Rs256<RsaKeyPair> {
    fn algorithm(&self) -> Algorithm {
        Algorithm::RS256
    }
}

impl Verifier<Vec<u8>> for Rs256<RsaPublicKeyComponents<Vec<u8>>> {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> std::result::Result<(), Error> {
        self.0.verify(&RSA_PKCS1_2048_8192_SHA256, message, signature).map_err(|_| Error::new())
    }
}

impl JwtVerifier for Rs256<RsaPublicKeyComponents<Vec<u8>>> {
    fn algorithm(&self) -> Algorithm {
        Algorithm::RS256
    }
}
