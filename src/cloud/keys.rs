//! Keys, digests and signatures.

use aws_lc_rs::{
    cipher::{self, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey},
    digest,
    encoding::{AsDer, PublicKeyX509Der},
    hmac,
    rand::SystemRandom,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_SHA256},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use md5::{Digest, Md5};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use serde_json::{Value, json};

use super::setup::Checked;

const NOT_RSA: &str = "is not an RSA key of 2048 bits or more";

pub struct RsaKey(KeyPair);

impl RsaKey {
    pub fn generate() -> Self {
        Self(KeyPair::generate(KeySize::Rsa2048).expect("the system has randomness"))
    }

    /// The first private key in the text. The error is the end of a sentence about the text.
    pub fn from_pem(text: &str, passphrase: Option<&str>) -> Checked<Self> {
        let block = blocks(text, "PRIVATE KEY").next().ok_or("holds no private key in PEM form")?;
        let decrypted = |decrypt: fn(&pem::Pem, &str) -> Option<Vec<u8>>| {
            let passphrase = passphrase.ok_or("is encrypted, and no passphrase is given")?;
            let key = decrypt(&block, passphrase).and_then(|der| Self::from_der(&der));
            key.ok_or("cannot be decrypted: check the passphrase, and that it is an RSA key under AES")
        };
        Ok(match block.tag() {
            "ENCRYPTED PRIVATE KEY" => decrypted(decrypt_pkcs8)?,
            _ if block.headers().get("DEK-Info").is_some() => decrypted(decrypt_traditional)?,
            _ => Self::from_der(block.contents()).ok_or(NOT_RSA)?,
        })
    }

    /// With its certificate, as DER. The error is the end of a sentence about the archive.
    pub fn from_pkcs12(archive: &[u8], password: &str) -> Checked<(Self, Vec<u8>)> {
        let store = KeyStore::from_pkcs12(archive, password, Pkcs12ImportPolicy::Strict)
            .map_err(|cause| format!("cannot be opened as PKCS#12 ({cause}): check its format and its password"))?;
        let chain = store.private_key_chain().and_then(|(_, chain)| Some((chain.key(), chain.certs().first()?)));
        let (key, leaf) = chain.ok_or("holds no private key with its certificate")?;
        Ok((Self::from_der(key.as_der()).ok_or(NOT_RSA)?, leaf.as_der().to_vec()))
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        KeyPair::from_pkcs8(der).or_else(|_| KeyPair::from_der(der)).ok().map(Self)
    }

    /// PKCS#1 v1.5 with SHA-256.
    pub fn sign(&self, message: &str) -> Vec<u8> {
        let mut signature = vec![0; self.0.public_modulus_len()];
        let signed = self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature);
        signed.expect("the signature has the key's length");
        signature
    }

    /// As a SubjectPublicKeyInfo.
    pub fn public_der(&self) -> Vec<u8> {
        let der: PublicKeyX509Der = self.0.public_key().as_der().expect("a valid key can be encoded");
        der.as_ref().to_vec()
    }

    /// A JSON Web Token. `header` need only name the key.
    pub fn jwt(&self, mut header: Value, claims: &Value) -> String {
        (header["alg"], header["typ"]) = (json!("RS256"), json!("JWT"));
        let message = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(self.sign(&message)))
    }
}

/// As DER.
pub fn certificates(text: &str) -> Vec<Vec<u8>> {
    blocks(text, "CERTIFICATE").map(pem::Pem::into_contents).collect()
}

pub fn hmac_sha256(key: impl AsRef<[u8]>, message: impl AsRef<[u8]>) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_ref()), message.as_ref())
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> digest::Digest {
    digest::digest(&digest::SHA256, bytes.as_ref())
}

/// What Oracle and Microsoft know a certificate by.
pub fn thumbprint(certificate: &[u8]) -> digest::Digest {
    digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, certificate)
}

fn blocks(text: &str, kind: &str) -> impl Iterator<Item = pem::Pem> {
    pem::parse_many(text).unwrap_or_default().into_iter().filter(move |block| block.tag().ends_with(kind))
}

fn decrypt_pkcs8(block: &pem::Pem, passphrase: &str) -> Option<Vec<u8>> {
    let key = pkcs8::EncryptedPrivateKeyInfoRef::try_from(block.contents()).ok()?;
    Some(key.decrypt(passphrase).ok()?.as_bytes().to_vec())
}

/// What `openssl genrsa -aes128` wrote before OpenSSL 3: the cipher's key is a chain of MD5 digests.
fn decrypt_traditional(block: &pem::Pem, passphrase: &str) -> Option<Vec<u8>> {
    let (name, iv) = block.headers().get("DEK-Info")?.split_once(',')?;
    let (algorithm, length) = match name {
        "AES-128-CBC" => (&cipher::AES_128, 16),
        "AES-192-CBC" => (&cipher::AES_192, 24),
        "AES-256-CBC" => (&cipher::AES_256, 32),
        _ => return None,
    };
    let iv: [u8; 16] = hex::decode(iv).ok()?.try_into().ok()?;
    let link = |previous: &[u8]| Md5::digest([previous, passphrase.as_bytes(), &iv[..8]].concat()).to_vec();
    let first = link(&[]);
    let key = UnboundCipherKey::new(algorithm, &[first.clone(), link(&first)].concat()[..length]).ok()?;
    let mut bytes = block.contents().to_vec();
    let cipher = PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?;
    Some(cipher.decrypt(&mut bytes, DecryptionContext::Iv128(iv.into())).ok()?.to_vec())
}
