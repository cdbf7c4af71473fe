//! A rotation, a block, a recovery and a sign-in, with no provider key: `cargo run --example demo`.
//!
//! Only the outside services are scripted. Every indented line is read from the gateway's answers.

mod caller;
mod plan;
mod provider;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brama::{Config, Gateway};

use caller::Caller;
use plan::Plan;
use provider::{Provider, Trouble, key_of};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Result<()> {
    let (folder, provider) = (tempfile::tempdir()?, Provider::default());
    let plan = Plan::new(folder.path()).await?;
    let config = write_config(
        folder.path(),
        &provider.serve().await?,
        &plan.serve().await?,
    )?;
    let config = Config::load(&config)?;
    let state = folder.path().join("state");
    let gateway = Gateway::start(config, &state).await?;
    let caller = Caller::new(gateway.url(), &state)?;
    println!(
        "Brama is at {} with two API keys, `first` and `second`, and an OAuth grant, `third`.",
        gateway.url()
    );

    ride_out_limits(&caller, &provider).await?;
    heal_a_grant(&caller, &plan).await?;
    gateway.shutdown().await;
    Ok(())
}

async fn ride_out_limits(caller: &Caller, provider: &Provider) -> Result<()> {
    println!("\n1. The account with the lowest priority number serves.");
    caller.ask("demo/small").await?;

    println!("\n2. Rotation: `first` hits a rate limit, and the same request moves on.");
    provider
        .refuse_once("first", Trouble::RateLimit { seconds: 3 })
        .await;
    caller.ask("demo/small").await?;

    println!("\n3. Block: Brama remembers, so the next request spends no call on `first`.");
    caller.ask("demo/small").await?;
    caller.show_pool("demo").await?;

    println!("\n4. `second` runs out of money. The refusal names the wait that will help.");
    provider.refuse_once("second", Trouble::BalanceSpent).await;
    let wait = caller.ask("demo/small").await?;

    println!(
        "\n5. Recovery: after those {} s the block has lifted by itself.",
        wait.as_secs()
    );
    tokio::time::sleep(wait).await;
    caller.ask("demo/small").await?;
    caller.show_pool("demo").await
}

async fn heal_a_grant(caller: &Caller, plan: &Plan) -> Result<()> {
    println!("\n6. Refresh: the token of `third` is refused, so Brama gets another and repeats.");
    plan.revoke_access_token().await;
    caller.ask("plan/small").await?;

    println!("\n7. The provider disowns the whole grant. The refusal says that Brama will fix it.");
    plan.revoke_grant().await;
    caller.ask("plan/small").await?;

    println!("\n8. Healing: Weles signs the account in, and the caller's retry is served.");
    tokio::time::timeout(Duration::from_secs(30), caller.follow_sign_in("plan")).await??;
    caller.ask("plan/small").await?;
    Ok(())
}

fn write_config(folder: &Path, base_url: &str, plan_url: &str) -> Result<PathBuf> {
    for name in ["first", "second", "weles"] {
        fs::write(folder.join(format!("{name}.key")), key_of(name))?;
    }
    let config = format!(
        r#"
        [server]
        listen = "127.0.0.1:0"

        [providers.demo]
        profile = "openai"
        base_url = "{base_url}"

        [accounts.first]
        provider = "demo"
        api_key = {{ file = "first.key" }}
        priority = 1

        [accounts.second]
        provider = "demo"
        api_key = {{ file = "second.key" }}
        priority = 2

        [providers.plan]
        profile = "openai"
        base_url = "{plan_url}/v1"
        oauth = {{ token_url = "{plan_url}/token", client_id = "demo" }}

        [accounts.third]
        provider = "plan"
        grant = {{ skarbiec = "demo-item" }}

        [weles]
        url = "{plan_url}"
        token = {{ file = "weles.key" }}

        [skarbiec]
        bin = "./vault.sh"
        "#
    );
    let path = folder.join("brama.toml");
    fs::write(&path, config)?;
    Ok(path)
}
