//! Oracle's request signature.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::Method;

use crate::cloud::{
    keys::{RsaKey, sha256},
    rest::Request,
};

const TARGET: &str = "(request-target)";

/// The federation service wants a signature without the host.
pub fn sign(request: &mut Request, key_id: &str, key: &RsaKey, with_host: bool) {
    let headers = signed_headers(request, httpdate::fmt_http_date(std::time::SystemTime::now()), with_host);
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
    let signature = STANDARD.encode(key.sign(&signing_string(&headers)));
    for (name, value) in headers.into_iter().filter(|(name, _)| ![TARGET, "host"].contains(name)) {
        request.set_header(name, value);
    }
    let authorization = format!(
        r#"Signature version="1",headers="{names}",keyId="{key_id}",algorithm="rsa-sha256",signature="{signature}""#
    );
    request.set_header("authorization", authorization);
    request.hold(key_id);
    request.hold(&signature);
}

fn signed_headers(request: &Request, date: String, with_host: bool) -> Vec<(&'static str, String)> {
    let target = format!("{} {}", request.method.as_str().to_lowercase(), request.target());
    let mut headers = vec![("date", date), (TARGET, target)];
    headers.extend(with_host.then(|| ("host", request.url.authority().to_owned())));
    if [Method::POST, Method::PUT, Method::PATCH].contains(&request.method) {
        headers.extend([
            ("content-length", request.body.len().to_string()),
            ("content-type", "application/json".into()),
            ("x-content-sha256", STANDARD.encode(sha256(&request.body))),
        ]);
    }
    headers
}

fn signing_string(headers: &[(&str, String)]) -> String {
    headers.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_signs_its_body_even_if_empty() {
        let url = "https://iaas.us-phoenix-1.oraclecloud.com/20160918/volumeAttachments".parse().unwrap();
        let request = Request::write("", Method::POST, url).query("name", "a b");
        assert_eq!(
            signing_string(&signed_headers(&request, "Thu, 05 Jan 2014 21:31:40 GMT".into(), true)),
            "date: Thu, 05 Jan 2014 21:31:40 GMT\n\
             (request-target): post /20160918/volumeAttachments?name=a%20b\n\
             host: iaas.us-phoenix-1.oraclecloud.com\n\
             content-length: 0\n\
             content-type: application/json\n\
             x-content-sha256: 47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
        );
    }
}
