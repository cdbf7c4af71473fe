//! The cryptography that reqsign asks for, from the library that TLS already brings.

use aws_lc_rs::{
    digest, hmac,
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use reqsign_core::{Error, Result, crypto::CryptoProvider};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};

#[derive(Debug)]
pub struct Crypto;

impl CryptoProvider for Crypto {
    /// The AWS CLI names its SSO cache files by this hash.
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key);
        array(hmac::sign(&key, input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let key = match PrivateKeyDer::from_pem_slice(pem) {
            Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok(),
            Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()).ok(),
            _ => None,
        };
        let unusable = || {
            Error::config_invalid("its private key is not an RSA key of 2048 bits or more, in PEM")
        };
        let key = key.ok_or_else(unusable)?;
        let mut signature = vec![0; key.public_modulus_len()];
        let signed = key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            message,
            &mut signature,
        );
        signed.map_err(|_| unusable())?;
        Ok(signature)
    }
}

fn array<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    let wrong_length = |_| Error::unexpected("a hash has the wrong length");
    hash.as_ref().try_into().map_err(wrong_length)
}
