//! `brama serve`.

use std::net::SocketAddr;

use brama_store::state_dir;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Options, Outcome, banner, output};
use crate::{Gateway, telemetry::Telemetry};

pub async fn run(options: &Options, listen: Option<SocketAddr>) -> Outcome {
    let resources = options.load_config(listen)?;
    let _telemetry = Telemetry::start()?;
    let mut signals = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    ];
    let mut hangups = signal(SignalKind::hangup())?;
    // Each stream takes two descriptors, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);

    let gateway = Gateway::start_with(resources, &state_dir::locate()?).await?;
    tracing::info!(
        url = gateway.url(),
        accounts = gateway.actors().accounts().len(),
        "listening"
    );
    output::print(banner::text(&gateway));

    loop {
        tokio::select! {
            () = any_of(&mut signals) => break,
            _ = hangups.recv() => gateway.reload().await,
        }
    }
    tracing::info!("draining");
    tokio::select! {
        () = gateway.drain() => {}
        () = any_of(&mut signals) => {}
    }
    let written = gateway.stop().await;
    tracing::info!("stopped");
    Ok(written.is_ok())
}

async fn any_of([first, second]: &mut [Signal; 2]) {
    tokio::select! {
        _ = first.recv() => {}
        _ = second.recv() => {}
    }
}
