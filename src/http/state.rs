//! The router's state. A handler never sees it whole: it names each part that it uses.

use std::sync::Arc;

use axum::extract::FromRef;
use brama_actors::Actors;
use brama_store::{Store, state_dir::StateDir};
use tokio_util::task::TaskTracker;

use super::Entrance;
use crate::{
    admission::Admission,
    budgets::Budgets,
    catalog::Catalog,
    dispatch::{Dispatcher, Recorder},
    live_check::LiveCheck,
    measure::Measurer,
    quota::UsageReports,
    registry::Registry,
    report::Reporter,
    stored::Stored,
    telemetry::Metrics,
};

macro_rules! parts {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        pub struct Parts {
            $($(#[$doc])* pub $name: $type,)*
        }

        $(impl FromRef<RouterState> for $type {
            fn from_ref(state: &RouterState) -> Self {
                state.0.$name.clone()
            }
        })*
    };
}

parts! {
    entrance: Arc<Entrance>,
    registry: Arc<Registry>,
    actors: Actors,
    store: Arc<Store>,
    catalog: Arc<Catalog>,
    usage: Arc<UsageReports>,
    admission: Arc<Admission>,
    budgets: Arc<Budgets>,
    dispatcher: Arc<Dispatcher>,
    recorder: Arc<Recorder>,
    stored: Arc<Stored>,
    state: StateDir,
    reporter: Arc<Reporter>,
    measurer: Arc<Measurer>,
    live_check: Arc<LiveCheck>,
    metrics: Arc<Metrics>,
    /// Operators' actions and the storing of something new, which outlive their callers.
    actions: TaskTracker,
}

#[derive(Clone)]
pub struct RouterState(pub Arc<Parts>);
