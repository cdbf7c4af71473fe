//! `brama check --live`.

use brama_protocol::Usd;
use brama_store::state_dir;
use serde_json::json;

use super::{
    CliError, Options, Outcome, input, output, remote::Remote, state, summary::NO_ACCOUNT,
};
use crate::{
    Gateway,
    live_check::{
        AccountCheck, CallerDialect, FreeCheck, FreeCheckRequest, LoopRequest, LoopResult,
        PlannedModel,
    },
};

#[derive(clap::Args)]
pub struct Flags {
    /// Try the accounts for real: free calls, and then, once you accept their cost, tool loops
    #[arg(long)]
    pub live: bool,
    /// A model or alias to try; may be repeated [default: the chat models that the config names]
    #[arg(long = "model", value_name = "MODEL", requires = "live")]
    models: Vec<String>,
    /// Accept the cost without being asked
    #[arg(long, short, requires = "live")]
    yes: bool,
}

/// Only one gateway may hold the grants, so this asks the running one, or else is one for a while.
pub async fn run(options: &Options, flags: Flags) -> Outcome {
    let folder = state_dir::locate()?;
    if options.url.is_some() || state_dir::running_gateway(&folder).is_some() {
        eprintln!("Asking the running gateway, with the config that it last read.");
        return check(options, flags).await;
    }
    let resources = options.load_config(Some(([127, 0, 0, 1], 0).into()))?;
    let gateway = Gateway::start_with(resources, &state::own_folder()?).await?;
    // An interrupted run still stores a grant that has just been refreshed.
    let outcome = tokio::select! {
        outcome = check(options, flags) => outcome,
        _ = tokio::signal::ctrl_c() => Ok(false),
    };
    let is_stored = gateway.stop().await.is_ok();
    Ok(outcome? && is_stored)
}

async fn check(options: &Options, Flags { models, yes, .. }: Flags) -> Outcome {
    let remote = Remote::find(options)?;
    let FreeCheck { accounts, models } = remote
        .post(
            "/v1/admin/check/accounts",
            &FreeCheckRequest {
                models,
                account: None,
            },
        )
        .await?;
    if !options.json {
        output::print(format!("Brama {}", env!("CARGO_PKG_VERSION")));
        output::table(
            ["ACCOUNT", "PROVIDER", "FREE CALL", "DETAIL"],
            accounts.iter().map(account_row),
        );
    }
    let mut loops = Vec::new();
    if accounts.is_empty() {
        eprintln!("{NO_ACCOUNT}");
    } else if is_accepted(&models, yes).await? {
        for PlannedModel { model, .. } in &models {
            eprintln!("Trying {}", output::sanitized(model));
            for dialect in CallerDialect::ALL {
                let request = LoopRequest {
                    account: None,
                    model: model.clone(),
                    dialect,
                };
                loops.push(
                    remote
                        .post::<LoopResult>("/v1/admin/check/model", &request)
                        .await?,
                );
            }
        }
    }
    let ok = !accounts.is_empty()
        && accounts.iter().all(|it| it.ok != Some(false))
        && loops.iter().all(|it| it.ok);
    options.show(
        &json!({ "ok": ok, "accounts": accounts, "models": models, "loops": loops }),
        |_| {
            if !loops.is_empty() {
                output::print("");
                output::table(
                    ["MODEL", "CALLER", "TOOL LOOP", "ACCOUNT", "REASON"],
                    loops.iter().map(loop_row),
                );
            }
        },
    );
    Ok(ok)
}

async fn is_accepted(models: &[PlannedModel], yes: bool) -> Result<bool, CliError> {
    if models.is_empty() {
        eprintln!("\nThe config names no chat model. For a tool loop, add --model provider/model.");
        return Ok(false);
    }
    let requests = 2 * CallerDialect::ALL.len();
    eprintln!(
        "\nThe tool loops make {requests} small requests to each model, which by the token cost at most:"
    );
    for PlannedModel {
        model,
        max_cost_usd,
    } in models
    {
        eprintln!(
            "  {}: {}",
            output::sanitized(model),
            output::cost(*max_cost_usd)
        );
    }
    if let Some(costs) = models
        .iter()
        .map(|it| it.max_cost_usd)
        .collect::<Option<Vec<_>>>()
    {
        eprintln!(
            "  in all: {}",
            Usd::from_nanos(
                costs
                    .into_iter()
                    .map(Usd::nanos)
                    .fold(0, u64::saturating_add)
            )
        );
    }
    let asking = async {
        tokio::task::spawn_blocking(input::confirm)
            .await
            .map_err(std::io::Error::from)?
    };
    let is_accepted = yes || asking.await?;
    if !is_accepted {
        eprintln!("No model was called. Pass --yes to accept the cost.");
    }
    Ok(is_accepted)
}

fn account_row(check: &AccountCheck) -> [String; 4] {
    [
        check.account.clone(),
        check.provider.clone(),
        check.ok.map_or("-", verdict).into(),
        check.detail.clone(),
    ]
}

fn loop_row(result: &LoopResult) -> [String; 5] {
    [
        result.model.clone(),
        result.dialect.name().into(),
        verdict(result.ok).into(),
        result.account.clone().unwrap_or_default(),
        result.reason.clone().unwrap_or_default(),
    ]
}

const fn verdict(ok: bool) -> &'static str {
    if ok { "works" } else { "fails" }
}
