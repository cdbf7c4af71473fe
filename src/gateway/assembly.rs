//! Builds each part of a gateway from the parts below it.

use std::sync::Arc;

use brama_actors::{
    Actors,
    ports::{Ports, WallClock},
};
use brama_credentials::{Keyring, Seal};
use brama_store::{Store, StoreError, state_dir::StateDir};
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use super::{Admission, Allowances, Catalog, Conversations, StartError, readings};
use crate::{
    alerts,
    dispatch::{Dispatcher, Recorder},
    fleet,
    http::Parts,
    measure::Measurer,
    quota::UsageReports,
    report::Reporter,
    resources::Resources,
    roster::{Live, Roster},
    telemetry::{LogObserver, Metrics, RenewalLog},
};

/// The parts that requests use, and the tasks that run beside them.
pub async fn assemble(
    resources: Resources,
    store: Arc<Store>,
    state: &StateDir,
) -> Result<(Parts, JoinSet<()>), StartError> {
    let limits = resources.config.limits;
    let metrics = Arc::new(Metrics::new()?);
    let conversations = Conversations::load(store.clone()).await;
    let conversations = Arc::new(conversations.map_err(StoreError::from)?);
    let (roster, actors) = start_accounts(resources, &store, state).await?;
    let catalog = Arc::new(Catalog::new(roster.clone(), actors.clone(), store.clone()));
    let usage = Arc::new(UsageReports::new(roster.clone(), actors.clone()));
    let admission = Arc::new(Admission::new(limits));
    let recorder = Arc::new(Recorder::new(store.clone(), metrics.clone()));
    let dispatcher = Arc::new(Dispatcher::new(
        roster.clone(),
        actors.clone(),
        catalog.clone(),
        conversations.clone(),
        admission.clone(),
        recorder.clone(),
    ));
    let reporter = Arc::new(Reporter {
        roster: roster.clone(),
        actors: actors.clone(),
        store: store.clone(),
        catalog: catalog.clone(),
        admission: admission.clone(),
    });
    reporter.register_gauges(metrics.meter());
    let measurer = Arc::new(Measurer {
        roster: roster.clone(),
        catalog: catalog.clone(),
        dispatcher: dispatcher.clone(),
        admission: admission.clone(),
        store: store.clone(),
    });

    let mut background = JoinSet::new();
    background.spawn(roster.clone().keep_up());
    background.spawn(readings::keep_fresh(
        roster.clone(),
        catalog.clone(),
        usage.clone(),
    ));
    background.spawn(alerts::watch(roster.clone(), actors.clone(), store.clone()));
    background.spawn(fleet::follow(
        roster.clone(),
        actors.clone(),
        store.clone(),
        conversations,
    ));
    let parts = Parts {
        allowances: Arc::new(Allowances::new(store.clone())),
        actions: TaskTracker::new(),
        roster,
        actors,
        store,
        catalog,
        usage,
        admission,
        dispatcher,
        recorder,
        reporter,
        measurer,
        metrics,
    };
    Ok((parts, background))
}

async fn start_accounts(
    resources: Resources,
    store: &Arc<Store>,
    state: &StateDir,
) -> Result<(Arc<Roster>, Actors), StartError> {
    let seal = Seal::for_ledger(resources.ledger.master_key.as_ref(), state, store).await?;
    let ports = brama_credentials::ports::Ports {
        clock: Arc::new(WallClock),
        ledger: store.clone(),
        observer: Arc::new(RenewalLog),
    };
    let keyring = Arc::new(Keyring::new(ports, seal));
    let live = Live::gather(Arc::new(resources), store, state, &keyring).await?;
    let ports = Ports {
        clock: Arc::new(WallClock),
        ledger: store.clone(),
        credentials: keyring.clone(),
        observer: Arc::new(LogObserver(store.clone())),
    };
    let actors = Actors::start(live.specs(), live.config.settings(), ports).await?;
    let roster = Roster::new(live, store.clone(), state.clone(), keyring, actors.clone()).await;
    Ok((Arc::new(roster.map_err(StoreError::from)?), actors))
}
