//! Resource Manager: its URLs, lists and operations.

use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    cloud::{
        native::{Operation, Progress, Sent},
        rest::{CallError, Client, Ending, Reply, Request, Signs, under},
    },
    model::Fault,
};

pub const COMPUTE_VERSION: &str = "2024-07-01";

pub const SIGNS: Signs = Signs {
    later: &["Conflict", "AnotherOperationInProgress", "RetryableError"],
    quota: &["quota"],
    stock_out: &["allocationfailed", "overconstrained", "skunotavailable"],
};

pub struct Arm {
    pub client: Client,
    pub base: Url,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    value: Vec<T>,
    next_link: Option<String>,
}

impl Arm {
    /// Of the resource with that id, or of something under it.
    pub fn url(&self, id: &[impl AsRef<str>], more: &[&str], version: &str) -> Url {
        let mut url = under(&under(&self.base, &id.iter().map(AsRef::as_ref).collect::<Vec<_>>()), more);
        url.query_pairs_mut().append_pair("api-version", version);
        url
    }

    pub async fn all<T: DeserializeOwned>(&self, request: Request) -> Result<Vec<T>, Fault> {
        let turn = |reply: &Reply, mut next: Request| {
            let Page { value, next_link } = reply.json()?;
            let Some(link) = next_link.filter(|link| !link.is_empty()) else { return Ok((value, None)) };
            next.url = self.follow(&link).ok_or_else(|| reply.malformed("its nextLink is no URL"))?;
            Ok((value, Some(next)))
        };
        Ok(self.client.pages(request, turn).await?)
    }

    pub async fn write(&self, request: Request) -> Sent {
        let reply = self.client.send(request).await?;
        let link = reply.header("azure-asyncoperation").or(reply.header("location"));
        Ok(link
            .and_then(|link| self.follow(link))
            .map(|url| Operation { url, wait: reply.retry_after() })
            .into_iter()
            .collect())
    }

    pub async fn progress(&self, operation: &Url) -> Result<Progress, Fault> {
        let reply = match self.client.send(Request::get("the operation", operation.clone())).await {
            // A `Location` answers as the write itself would have.
            Err(CallError { fault, status: 400 | 409, ending: Ending::Refused }) => return Ok(Progress::Failed(fault)),
            reply => reply?,
        };
        let body: Value = reply.json().unwrap_or_default();
        Ok(match body["status"].as_str() {
            Some(status @ ("Failed" | "Canceled")) => {
                // The code on top may say only that some machines failed.
                let error = Some(&body["error"]["details"][0]).filter(|it| it.is_object()).unwrap_or(&body["error"]);
                let message = error["message"].as_str().unwrap_or("the operation gives no cause");
                Progress::Failed(SIGNS.fault(error["code"].as_str().unwrap_or(status), message))
            }
            Some("Succeeded") => Progress::Ended,
            None if reply.status != http::StatusCode::ACCEPTED => Progress::Ended,
            _ => Progress::Running(reply.retry_after()),
        })
    }

    /// A link's path on our own endpoint, so that the token goes nowhere else.
    fn follow(&self, link: &str) -> Option<Url> {
        let (link, mut url) = (Url::parse(link).ok()?, self.base.clone());
        url.set_path(link.path());
        url.set_query(link.query());
        Some(url)
    }
}
