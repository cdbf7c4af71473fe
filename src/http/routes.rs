//! Every route of the API, by who may call it. The router and `/openapi.json` both come from here.

use axum::{extract::State, routing::post};
use brama_protocol::Endpoint;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    accounts::{commands, membership, oauth, renewal, update},
    explain,
    inference::{Inference, ModelIn},
    keys, models,
    openapi::{self, Audience},
    operator, spending,
    state::RouterState,
    stored, teams, websocket,
};

pub type Routes = OpenApiRouter<RouterState>;

pub fn all() -> Routes {
    guarded(|operators| operators)
}

/// The same, with the operators' routes passed through `guard`.
pub fn guarded(guard: impl FnOnce(Routes) -> Routes) -> Routes {
    Routes::default()
        .merge(Audience::Anyone.describe(for_anyone()))
        .merge(Audience::Clients.describe(for_clients()))
        .merge(Audience::Operators.describe(guard(for_operators())))
}

fn for_anyone() -> Routes {
    Routes::default()
        .routes(routes!(operator::health))
        .routes(routes!(operator::readiness))
        .routes(routes!(openapi::document))
}

pub fn for_clients() -> Routes {
    let listing = models::for_clients()
        .routes(routes!(keys::own))
        .routes(routes!(spending::own_usage))
        .routes(routes!(websocket::open))
        .merge(stored::routes());
    Endpoint::V1.into_iter().fold(listing, |routes, endpoint| {
        let handler = move |State(inference): State<Inference>, scope, request| {
            inference.handle(endpoint, ModelIn::Body, scope, request)
        };
        routes.routes(openapi::inference::route(endpoint, post(handler)))
    })
}

fn for_operators() -> Routes {
    Routes::default()
        .routes(routes!(operator::token))
        .routes(routes!(operator::pool))
        .routes(routes!(operator::plan_usage))
        .routes(routes!(operator::maintain))
        .routes(routes!(operator::reload))
        .routes(routes!(operator::measure))
        .routes(routes!(operator::check_accounts))
        .routes(routes!(operator::check_model))
        .routes(routes!(operator::metrics))
        .routes(routes!(operator::providers))
        .routes(routes!(models::for_operator))
        .routes(routes!(commands::retire))
        .routes(routes!(commands::reinstate))
        .routes(routes!(commands::unblock))
        .routes(routes!(renewal::refresh))
        .routes(routes!(renewal::sign_in))
        .routes(routes!(renewal::cancel_sign_in))
        .routes(routes!(membership::add))
        .routes(routes!(update::update))
        .routes(routes!(membership::remove))
        .routes(routes!(membership::login))
        .routes(routes!(oauth::oauth))
        .routes(routes!(oauth::account_oauth))
        .routes(routes!(explain::recent))
        .routes(routes!(explain::request))
        .routes(routes!(explain::model))
        .routes(routes!(explain::journal))
        .routes(routes!(keys::list, keys::create))
        .routes(routes!(keys::revoke))
        .routes(routes!(keys::update))
        .routes(routes!(keys::rotate))
        .routes(routes!(teams::list_teams, teams::set_team))
        .routes(routes!(teams::remove_team))
        .routes(routes!(spending::usage))
        .routes(routes!(spending::runway))
        .routes(routes!(spending::request_log))
        .routes(routes!(spending::latency))
}
