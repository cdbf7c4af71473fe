//! A rotation, a block and a recovery, with no provider key: `cargo run --example demo`.
//!
//! Only the provider is scripted. Every indented line is read from the gateway's own answers.

mod caller;
mod provider;

use std::fs;
use std::path::{Path, PathBuf};

use brama::{Config, Gateway};

use caller::Caller;
use provider::{Provider, Trouble, key_of};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Result<()> {
    let (folder, provider) = (tempfile::tempdir()?, Provider::default());
    let config = Config::load(&write_config(folder.path(), &provider.serve().await?)?)?;
    let state = folder.path().join("state");
    let gateway = Gateway::start(config, &state).await?;
    let caller = Caller::new(gateway.url(), &state)?;
    println!(
        "Brama is at {} with two accounts, `first` and `second`.",
        gateway.url()
    );

    println!("\n1. The account with the lowest priority number serves.");
    caller.ask().await?;

    println!("\n2. Rotation: `first` hits a rate limit, and the same request moves on.");
    provider
        .refuse_once("first", Trouble::RateLimit { seconds: 3 })
        .await;
    caller.ask().await?;

    println!("\n3. Block: Brama remembers, so the next request spends no call on `first`.");
    caller.ask().await?;
    caller.show_pool().await?;

    println!("\n4. `second` runs out of money. The refusal names the wait that will help.");
    provider.refuse_once("second", Trouble::BalanceSpent).await;
    let wait = caller.ask().await?;

    println!(
        "\n5. Recovery: after those {} s the block has lifted by itself.",
        wait.as_secs()
    );
    tokio::time::sleep(wait).await;
    caller.ask().await?;
    caller.show_pool().await?;

    gateway.shutdown().await;
    Ok(())
}

fn write_config(folder: &Path, base_url: &str) -> Result<PathBuf> {
    for account in ["first", "second"] {
        fs::write(folder.join(format!("{account}.key")), key_of(account))?;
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
        "#
    );
    let path = folder.join("brama.toml");
    fs::write(&path, config)?;
    Ok(path)
}
