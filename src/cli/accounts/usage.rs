//! `brama accounts usage`.

use crate::{
    cli::{Options, Outcome, output, remote::Remote},
    report::{PoolReport, Subscription},
};

const BAR_CELLS: usize = 20;

pub async fn run(options: &Options, remote: &Remote) -> Outcome {
    let report: PoolReport = remote.post("/v1/plan-usage", &()).await?;
    options.show(&report, |report| {
        let header = ["ACCOUNT", "WINDOW", "USED", "RESETS"];
        output::table(header, report.subscriptions.iter().flat_map(rows));
        output::errors(&report.errors);
        if !report
            .subscriptions
            .iter()
            .any(|it| it.has_usage_report && !it.retired)
        {
            eprintln!("No account in service has a usage report, so none was read.");
        }
    });
    Ok(report.ok)
}

fn rows(account: &Subscription) -> Vec<[String; 4]> {
    if account.limits.is_empty() {
        return vec![[
            account.id.clone(),
            "-".into(),
            "unknown".into(),
            String::new(),
        ]];
    }
    let stale = if account.stale { " (stale)" } else { "" };
    let rows = account.limits.iter().map(|limit| {
        let used = limit.used_fraction.map_or("unknown".into(), bar);
        let resets = limit
            .resets_at_ms
            .map_or("unknown".into(), output::upcoming);
        [
            account.id.clone(),
            limit.limit_id.clone(),
            format!("{used}{stale}"),
            resets,
        ]
    });
    rows.collect()
}

fn bar(fraction: f64) -> String {
    let filled = ((fraction * BAR_CELLS as f64).round() as usize).min(BAR_CELLS);
    format!(
        "{}{} {:3.0}%",
        "█".repeat(filled),
        "░".repeat(BAR_CELLS - filled),
        fraction * 100.0
    )
}
