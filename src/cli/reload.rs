//! `brama reload`.

use serde::{Deserialize, Serialize};

use super::{Options, Outcome, output, remote::Remote};

#[derive(Serialize, Deserialize)]
struct Reloaded {
    ok: bool,
    needs_restart: Vec<String>,
}

pub async fn run(options: &Options) -> Outcome {
    let report: Reloaded = Remote::find(options)?.post("/v1/admin/reload", &()).await?;
    options.show(&report, |report| match &*report.needs_restart {
        [] => output::print("Reloaded."),
        keys => output::print(format!(
            "Reloaded. These take a restart: {}.",
            keys.join(", ")
        )),
    });
    Ok(report.ok)
}
