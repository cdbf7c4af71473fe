//! Builds each part of a gateway from the parts below it.

use std::sync::Arc;

use brama_actors::{
    Actors,
    ports::{Ports, WallClock},
};
use brama_credentials::{CredentialStore, Sealer};
use brama_store::{Store, StoreError, state_dir::StateDir};
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use super::{StartError, caps, readings};
use crate::{
    admission::Admission,
    alerts,
    budgets::Budgets,
    catalog::{Catalog, Learning},
    conversation::Conversations,
    dispatch::{Dispatcher, Recorder, WaitingRoom},
    fleet,
    http::{Entrance, Parts},
    live_check::LiveCheck,
    measure::Measurer,
    ownership::Ownership,
    quota::UsageReports,
    registry::{ConfigSnapshot, Registry},
    report::Reporter,
    resources::Resources,
    runway::Runway,
    stored::Stored,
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
    let (registry, actors) = start_accounts(resources, &store, state).await?;
    let learning = Arc::new(Learning::load(&store).await.map_err(StoreError::from)?);
    let catalog = Arc::new(
        Catalog::load(
            registry.clone(),
            actors.clone(),
            store.clone(),
            learning.clone(),
        )
        .await,
    );
    let usage = Arc::new(UsageReports::new(registry.clone(), actors.clone()));
    let admission = Arc::new(Admission::new(limits));
    let budgets = Arc::new(Budgets::new(store.clone()));
    let runway = Arc::new(Runway::new(store.clone(), actors.clone()));
    let recorder = Arc::new(Recorder::new(
        store.clone(),
        actors.clone(),
        metrics.clone(),
    ));
    let ownership = Arc::new(Ownership::new(store.clone()));
    let dispatcher = Arc::new(Dispatcher {
        registry: registry.clone(),
        actors: actors.clone(),
        catalog: catalog.clone(),
        conversations: conversations.clone(),
        ownership: ownership.clone(),
        admission: admission.clone(),
        budgets: budgets.clone(),
        recorder: recorder.clone(),
        waiting_room: WaitingRoom::new(&limits),
        kept_requests: Default::default(),
    });
    let stored = Arc::new(Stored {
        registry: registry.clone(),
        actors: actors.clone(),
        catalog: catalog.clone(),
        budgets: budgets.clone(),
        store: store.clone(),
        ownership,
        recorder: recorder.clone(),
        metrics: metrics.clone(),
        reserving: Default::default(),
        checks: Default::default(),
    });
    let reporter = Arc::new(Reporter {
        registry: registry.clone(),
        actors: actors.clone(),
        store: store.clone(),
        catalog: catalog.clone(),
        admission: admission.clone(),
        budgets: budgets.clone(),
        runway: runway.clone(),
    });
    reporter.register_gauges(metrics.meter());
    let measurer = Arc::new(Measurer {
        registry: registry.clone(),
        catalog: catalog.clone(),
        dispatcher: dispatcher.clone(),
        store: store.clone(),
    });

    let mut background = JoinSet::new();
    background.spawn(registry.clone().resync_when_stale());
    background.spawn(learning.keep_saved(store.clone()));
    background.spawn(readings::keep_fresh(
        registry.clone(),
        catalog.clone(),
        usage.clone(),
        conversations.clone(),
    ));
    background.spawn(alerts::watch(reporter.clone()));
    background.spawn(runway.sample_windows());
    background.spawn(stored.clone().follow_jobs());
    background.spawn(caps::watch(
        registry.clone(),
        actors.clone(),
        budgets.clone(),
    ));
    if store.is_shared {
        background.spawn(budgets.clone().share_with_fleet());
    }
    background.spawn(fleet::follow(
        registry.clone(),
        actors.clone(),
        store.clone(),
        conversations,
    ));
    let parts = Parts {
        entrance: Arc::new(Entrance::new(registry.clone())),
        live_check: Arc::new(LiveCheck {
            registry: registry.clone(),
            actors: actors.clone(),
            catalog: catalog.clone(),
            dispatcher: dispatcher.clone(),
        }),
        budgets,
        actions: TaskTracker::new(),
        registry,
        actors,
        store,
        catalog,
        usage,
        admission,
        dispatcher,
        recorder,
        stored,
        state: state.clone(),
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
) -> Result<(Arc<Registry>, Actors), StartError> {
    let sealer = Sealer::for_ledger(resources.ledger.master_key.as_ref(), state, store).await?;
    let ports = brama_credentials::ports::Ports {
        clock: Arc::new(WallClock),
        ledger: store.clone(),
        observer: Arc::new(RenewalLog),
    };
    let credentials = Arc::new(CredentialStore::new(ports, sealer));
    let providers = resources.providers.clone();
    let snapshot =
        ConfigSnapshot::gather(Arc::new(resources), providers, store, state, &credentials).await?;
    let ports = Ports {
        clock: Arc::new(WallClock),
        ledger: store.clone(),
        credentials: credentials.clone(),
        observer: Arc::new(LogObserver(store.clone())),
    };
    let actors = Actors::start(snapshot.specs(), snapshot.config.settings(), ports).await?;
    let registry = Registry::new(
        snapshot,
        store.clone(),
        state.clone(),
        credentials,
        actors.clone(),
    )
    .await;
    Ok((Arc::new(registry.map_err(StoreError::from)?), actors))
}
