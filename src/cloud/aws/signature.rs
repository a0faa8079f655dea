//! Signature Version 4.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::credentials::{Credentials, Keys};
use crate::{
    cloud::{
        keys::{hmac_sha256, sha256},
        rest::{Request, Signer},
    },
    model::Fault,
};

pub struct SigV4 {
    pub credentials: Arc<Credentials>,
    pub region: String,
    pub service: &'static str,
}

#[async_trait]
impl Signer for SigV4 {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        sign(request, &self.credentials.keys().await?, &self.region, self.service, Utc::now());
        Ok(())
    }

    fn expire(&self) -> bool {
        self.credentials.expire()
    }
}

/// No call has a query: the parameters are in the body.
fn sign(request: &mut Request, keys: &Keys, region: &str, service: &str, now: DateTime<Utc>) {
    let time = now.format("%Y%m%dT%H%M%SZ").to_string();
    request.set_header("x-amz-date", &time);
    if let Some(token) = &keys.session_token {
        request.set_header("x-amz-security-token", token);
        request.hold(token);
    }
    let mut headers = [&request.headers[..], &[("host", request.url.authority().to_owned())]].concat();
    headers.sort();
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let (path, body) = (request.url.path().replace('%', "%25"), hex::encode(sha256(&request.body)));
    let canonical = format!("{}\n{path}\n\n{lines}\n{names}\n{body}", request.method);
    let parts = [&time[..8], region, service, "aws4_request"];
    let root = format!("AWS4{}", keys.secret_access_key).into_bytes();
    let (key, scope) = (parts.iter().fold(root, |key, part| hmac_sha256(key, part).as_ref().to_vec()), parts.join("/"));
    let message = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex::encode(sha256(canonical)));
    let (id, signature) = (&keys.access_key_id, hex::encode(hmac_sha256(key, message)));
    let authorization =
        format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}");
    request.set_header("authorization", authorization);
    request.hold(&signature);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `get-vanilla`, from AWS's suite of signing tests.
    #[test]
    fn the_signature_matches_the_published_vector() {
        let keys = Keys::new("AKIDEXAMPLE".into(), "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(), None);
        let mut request = Request::get("", "https://example.amazonaws.com/".parse().unwrap());
        sign(&mut request, &keys, "us-east-1", "service", "2015-08-30T12:36:00Z".parse().unwrap());
        assert_eq!(
            request.headers.last().unwrap().1,
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, \
             SignedHeaders=host;x-amz-date, Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"
        );
    }
}
