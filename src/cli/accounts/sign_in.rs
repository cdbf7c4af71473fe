//! `brama accounts sign-in`: starts one, and shows its stages as they happen.

use std::time::Duration;

use super::AccountArgs;
use crate::{
    cli::{CliError, Options, output, remote::Remote},
    report::ActionReport,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub async fn follow(
    options: &Options,
    remote: &Remote,
    args: &AccountArgs,
) -> Result<ActionReport, CliError> {
    let mut report = remote.act("sign-in", args).await?;
    let show_line = |line: String| {
        if options.json {
            eprintln!("{}", output::sanitized(&line))
        } else {
            output::print(output::sanitized(&line))
        }
    };
    let mut stages_shown = 0;
    let mut wait_shown = None;
    let mut run_shown = None;
    if let Some(detail) = report.detail.take_if(|_| report.ok) {
        show_line(detail);
    }
    while report.ok {
        let sign_in = &report.subscription.automatic_sign_in;
        if let Some(id) = sign_in
            .run_id
            .as_ref()
            .filter(|_| sign_in.run_id != run_shown)
        {
            show_line(format!("Weles run {id}"));
        }
        run_shown.clone_from(&sign_in.run_id);
        for stage in sign_in.stages.iter().skip(stages_shown) {
            show_line(format!("  {stage}"));
        }
        stages_shown = stages_shown.max(sign_in.stages.len());
        if let Some(instruction) = sign_in
            .waiting_for
            .as_ref()
            .filter(|_| sign_in.waiting_for != wait_shown)
        {
            show_line(format!("  waiting for a person: {instruction}"));
        }
        wait_shown.clone_from(&sign_in.waiting_for);
        if sign_in.state != "running" {
            report.detail = sign_in
                .failure
                .as_ref()
                .map(|failure| format!("{}: {}", failure.code, failure.detail));
            report.ok = sign_in.state == "signed_in";
            report.result = sign_in.state.clone();
            break;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        let mut accounts = remote.pool().await?.subscriptions.into_iter();
        report.subscription = accounts
            .find(|account| account.id == args.subscription_id)
            .ok_or(CliError::AccountRemoved)?;
    }
    Ok(report)
}
