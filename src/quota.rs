//! Reads each account's free usage report, and tells the account what is left of its plan.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use brama_actors::{AccountId, Order, Reading, Unread, View, time};
use brama_providers::{Provider, ReadError};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use crate::{
    app::App,
    core::failure::{self, Dated, Point},
    telemetry::record,
};

const READS_AT_ONCE: usize = 16;
/// Providers throttle these reports, so an account in no trouble is read less often.
const INTERVALS_BETWEEN_READS: u32 = 5;

/// When each account's report was last asked for.
#[derive(Default)]
pub struct UsageReports(Mutex<HashMap<AccountId, Timestamp>>);

impl UsageReports {
    fn lock(&self) -> MutexGuard<'_, HashMap<AccountId, Timestamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn envelope(account: &AccountId, unread: &Unread) -> Dated {
    let error = ReadError {
        kind: unread.kind,
        status: unread.status,
        detail: unread.detail.to_string(),
    };
    Dated::new(
        failure::of_read(Point::Usage, &error),
        account,
        unread.asked_at,
    )
}

pub async fn poll(app: &App, interval: Duration) {
    let now = app.actors.now();
    let due = |view: &View| {
        let asked_at = app.usage.lock().get(&view.spec.id).copied();
        let rested =
            asked_at.is_none_or(|at| time::until(now, at) >= interval * INTERVALS_BETWEEN_READS);
        rested || view.record.blocks_in_force(now).next().is_some()
    };
    read(app, due).await;
}

/// Reads the reports of the `wanted` accounts that are in service and have one.
pub async fn read(app: &App, wanted: impl Fn(&View) -> bool) {
    let (live, accounts) = (app.live(), app.actors.accounts());
    let in_service = accounts
        .iter()
        .filter(|view| view.record.retirement.is_none() && wanted(view));
    let reads = in_service.filter_map(|view| {
        Some(read_one(
            app,
            live.providers.get(&view.spec.provider)?,
            &view.spec.id,
        ))
    });
    stream::iter(reads.collect::<Vec<_>>())
        .buffer_unordered(READS_AT_ONCE)
        .count()
        .await;
}

async fn read_one(app: &App, provider: &Provider, account: &AccountId) {
    let Some(url) = provider.usage_url.clone() else {
        return;
    };
    let asked_at = app.actors.now();
    let reading = async {
        let credential = app.actors.credential(account).await?;
        let (windows, funds) = provider.usage(url, &credential).await?;
        Ok(Reading {
            asked_at,
            windows,
            funds,
        })
    };
    let reading = reading.await.map_err(
        |ReadError {
             kind,
             status,
             detail,
         }| Unread {
            asked_at,
            kind,
            status,
            detail: detail.into(),
        },
    );
    if let Err(unread) = &reading {
        record::read_failed("usage_read_failed", unread.kind, &envelope(account, unread));
    }
    app.usage.lock().insert(account.clone(), asked_at);
    app.actors
        .inform(account, Order::NoteReading(reading))
        .await;
}
