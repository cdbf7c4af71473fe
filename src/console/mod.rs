//! `/console`: the operator's page. Its files are public; all its data comes from the admin routes.

use axum::{Router, http::header, response::Redirect, routing::get};

/// The CSP: only the console's own scripts run, they can call only this gateway, and no string can
/// be inserted as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal,)*) => {
        &[
            ("/console", include_str!("page/index.html")),
            $((concat!("/console/", $name), include_str!(concat!("page/", $name))),)*
        ]
    };
}

/// Path and content.
const FILES: &[(&str, &str)] = files![
    "accounts/actions.js",
    "accounts/edit.js",
    "accounts/list.js",
    "accounts/row.js",
    "accounts/state.js",
    "accounts/told.js",
    "accounts/trial.js",
    "accounts/verdict.js",
    "common/address.js",
    "common/api.js",
    "common/form.js",
    "common/format.js",
    "common/overlays.js",
    "common/reading.js",
    "common/table.js",
    "common/time.js",
    "common/ui.js",
    "frame.js",
    "icon.svg",
    "keys/dialogs.js",
    "keys/limits.js",
    "keys/snippets.js",
    "main.js",
    "requests/explain.js",
    "requests/latency.js",
    "requests/refusals.js",
    "requests/result.js",
    "requests/walk.js",
    "session.js",
    "spend/budgets.js",
    "spend/chart.js",
    "spend/usage.js",
    "style/accounts.css",
    "style/base.css",
    "style/frame.css",
    "style/requests.css",
    "style/tables.css",
    "vendor/LICENSE",
    "vendor/hooks.js",
    "vendor/preact.js",
    "views/connect.js",
    "views/journal.js",
    "views/keys.js",
    "views/models.js",
    "views/overview.js",
    "views/requests.js",
    "views/spend.js",
];

fn content_type(path: &str) -> &'static str {
    match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        None if path == "/console" => "text/html; charset=utf-8",
        _ => "text/plain; charset=utf-8",
    }
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // The page's addresses are relative, so that it also works below a proxy's path prefix.
    let router = Router::new().route("/console/", get(async || Redirect::temporary("../console")));
    FILES.iter().fold(router, |router, &(path, content)| {
        let headers = [
            (header::CONTENT_TYPE, content_type(path)),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
