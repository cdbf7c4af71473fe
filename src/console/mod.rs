//! `/console`: the operator's page. Its files are public; all its data comes from the admin routes.

use axum::{Router, http::header, response::Redirect, routing::get};

/// The CSP: only the console's own scripts run, they can call only this gateway, and no string can
/// be inserted as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (
            concat!("/console/", $name),
            $kind,
            include_str!(concat!("page/", $name)),
        )
    };
}

/// Path, content type and content.
const FILES: &[(&str, &str, &str)] = &[
    ("/console", HTML, include_str!("page/index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("base.css", CSS),
    asset!("frame.css", CSS),
    asset!("accounts.css", CSS),
    asset!("requests.css", CSS),
    asset!("account.js", SCRIPT),
    asset!("accounts.js", SCRIPT),
    asset!("actions.js", SCRIPT),
    asset!("add.js", SCRIPT),
    asset!("api.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("form.js", SCRIPT),
    asset!("format.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("overview.js", SCRIPT),
    asset!("refusals.js", SCRIPT),
    asset!("time.js", SCRIPT),
    asset!("usage.js", SCRIPT),
    asset!("walk.js", SCRIPT),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // The page's addresses are relative, so that it also works below a proxy's path prefix.
    let router = Router::new().route("/console/", get(async || Redirect::temporary("../console")));
    FILES.iter().fold(router, |router, &(path, kind, content)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
