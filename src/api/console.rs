//! The web console's files. They hold nothing of the cluster: the console asks the API for that, as any client does.

use axum::{
    Json, Router,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use http::{HeaderMap, header};
use serde_json::json;

/// Only the console's own files run, it talks only to this server, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

const PAGE: &str = include_str!("console/index.html");

macro_rules! embed {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed! {
    "api.js" "console.css" "dom.js" "format.js" "icon.svg" "links.js" "load-charts.js" "main.js" "marks.js" "parts.js"
    "pickers.js" "plot.js" "route.js" "search.js" "states.js" "theme.js" "time-chart.js" "token.js"
    "vendor/LICENSE" "vendor/uPlot.esm.js" "vendor/uPlot.min.css"
    "views/decision.js" "views/decisions.js" "views/explain.js" "views/frontier.js" "views/matches.js"
    "views/moment.js" "views/prediction.js" "views/replay-basis.js" "views/replay-form.js" "views/replay.js"
    "views/timeline.js" "views/waste.js" "views/waterfall.js"
};

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let add = |router: Router<S>, &(name, text): &(&'static str, &'static str)| {
        router.route(&format!("/console/{name}"), get(async move || file(name, text)))
    };
    (FILES.iter().fold(Router::new(), add))
        .route("/", get(root))
        .route("/console", get(async || Redirect::temporary("./")))
        .route("/console/", get(async || Redirect::temporary("../")))
}

/// The console for a browser, and for any other client where the API is described.
async fn root(headers: HeaderMap) -> impl IntoResponse {
    let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
    let response = if accept.contains("text/html") {
        file("index.html", PAGE)
    } else {
        Json(json!({ "build": crate::BUILD, "openapi": "/openapi.json" })).into_response()
    };
    ([(header::VARY, "accept")], response)
}

fn file(name: &str, text: &'static str) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, POLICY)], text).into_response()
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, path::Path};

    use axum::body::Body;
    use http::Request;
    use tower::ServiceExt;

    use super::*;

    #[test]
    fn every_file_is_embedded() {
        let names = |folder: &'static str| {
            let entries = Path::new("src/api/console").join(folder).read_dir().unwrap().map(Result::unwrap);
            entries.filter(|it| it.path().is_file()).map(move |it| format!("{folder}{}", it.file_name().display()))
        };
        let all = ["", "vendor/", "views/"].into_iter().flat_map(names);
        let served: BTreeSet<_> = all.filter(|name| !name.ends_with(".d.ts") && name != "index.html").collect();
        assert_eq!(served, FILES.iter().map(|(name, _)| name.to_string()).collect());
    }

    #[tokio::test]
    async fn the_root_is_the_console_only_for_a_browser() {
        for (accept, media_type, is_page) in [("text/html,*/*", "text/html", true), ("*/*", "application/json", false)]
        {
            let request = Request::get("/").header(header::ACCEPT, accept).body(Body::empty()).unwrap();
            let response = routes::<()>().oneshot(request).await.unwrap();
            assert!(response.headers()[header::CONTENT_TYPE].to_str().unwrap().starts_with(media_type));
            assert_eq!(response.headers().contains_key(header::CONTENT_SECURITY_POLICY), is_page);
        }
    }
}
