//! The `brama` command.

mod accounts;
mod banner;
mod check;
mod destinations;
mod explain;
mod import;
mod input;
mod keys;
mod live;
mod login;
mod mcp;
mod models;
mod output;
mod reload;
mod remote;
mod requests;
mod run;
mod runway;
mod serve;
mod split;
mod state;
mod summary;
mod tasks;
mod teams;

use std::{ffi::OsString, net::SocketAddr, path::PathBuf, process::ExitCode};

use brama_store::state_dir::StateError;
use clap::{Args, CommandFactory, Parser, Subcommand};
use serde::Serialize;

use crate::{Config, ConfigError, StartError, resources::Resources, telemetry::TelemetryError};

/// A gateway between AI clients and your own provider accounts.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct Options {
    /// The config file [default: ./brama.toml, if there is one]
    #[arg(
        long,
        global = true,
        display_order = 100,
        env = "BRAMA_CONFIG",
        value_name = "FILE"
    )]
    config: Option<OsString>,
    /// The running gateway [default: the one on this state folder]
    #[arg(long, global = true, display_order = 100)]
    url: Option<String>,
    /// Print a report as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway
    Serve {
        /// The address to listen on [default: server.listen, else 127.0.0.1:8080]
        #[arg(long, value_name = "ADDR")]
        listen: Option<SocketAddr>,
    },
    /// Validate the config and its secrets; no provider is called without --live
    Check(live::Flags),
    /// Start an agent, or any program, against the running gateway
    Run(run::Flags),
    /// Print another gateway's config as a brama.toml
    #[command(subcommand)]
    Import(import::Command),
    /// Have the running gateway read its config again
    Reload,
    /// See and manage the accounts of the running gateway
    #[command(subcommand)]
    Accounts(accounts::Command),
    /// Manage client keys, and see their usage
    #[command(subcommand)]
    Keys(keys::Command),
    /// See the teams, and set their budgets
    #[command(subcommand)]
    Teams(teams::Command),
    /// Search the log of every request, or follow it
    Requests(Box<requests::Search>),
    /// Say when each budget and each plan will run out
    Runway,
    /// List the models, aliases and selectors
    Models,
    /// Measure models at a task
    #[command(subcommand)]
    Tasks(tasks::Command),
    /// Say why a request ended as it did, or what would become of one now
    Explain(explain::Question),
    /// Back the ledger up, restore it, or move it to PostgreSQL
    #[command(subcommand)]
    State(state::Command),
    /// Offer pool status, usage, requests and explain to an MCP client, read-only, on stdin and stdout
    Mcp,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, thiserror::Error)]
enum CliError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Import(#[from] crate::import::ImportError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Telemetry(#[from] TelemetryError),
    #[error(transparent)]
    Remote(#[from] remote::RemoteError),
    #[error(transparent)]
    Login(#[from] login::LoginError),
    #[error(transparent)]
    Mcp(#[from] mcp::SessionError),
    #[error(transparent)]
    Addition(#[from] accounts::SecretInputError),
    #[error(transparent)]
    Ledger(#[from] state::LedgerError),
    #[error(transparent)]
    Run(#[from] run::RunError),
    #[error("{0}")]
    BadFlag(String),
    #[error("there is no client key: set BRAMA_CLIENT_KEY, or pipe the key in")]
    NoClientKey,
    #[error("name something to change, such as --budget-usd 50 or --unset models")]
    NothingToChange,
    #[error("provider '{0}' has no account")]
    NoAccountAt(String),
    #[error("the account was removed while it was signing in")]
    AccountRemoved,
    #[error("no model is known to measure; name some with --model")]
    NothingToMeasure,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Whether the command's report said `ok`.
type Outcome = Result<bool, CliError>;

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { options, command }: Cli) -> Outcome {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve { listen } => serve::run(&options, listen).await,
            Command::Check(flags) if flags.live => live::run(&options, flags).await,
            Command::Check(_) => check::run(&options),
            Command::Run(flags) => run::run(&options, flags).await,
            Command::Import(command) => import::run(command),
            Command::Reload => reload::run(&options).await,
            Command::Accounts(command) => accounts::run(&options, command).await,
            Command::Keys(command) => keys::run(&options, command).await,
            Command::Teams(command) => teams::run(&options, command).await,
            Command::Requests(search) => requests::run(&options, *search).await,
            Command::Runway => runway::run(&options).await,
            Command::Models => models::run(&options).await,
            Command::Tasks(command) => tasks::run(&options, command).await,
            Command::Explain(question) => explain::run(&options, question).await,
            Command::State(command) => state::run(&options, command).await,
            Command::Mcp => mcp::run(options).await,
            Command::Completions { shell } => completions(shell),
        }
    });
    runtime.shutdown_background();
    outcome
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "brama", &mut script);
    output::print(String::from_utf8_lossy(&script));
    Ok(true)
}

impl Options {
    fn config_file(&self) -> Option<PathBuf> {
        let named = self.config.as_ref().filter(|path| !path.is_empty());
        let usual = || Some(PathBuf::from("brama.toml")).filter(|path| path.exists());
        named.map(PathBuf::from).or_else(usual)
    }

    fn load_config(&self, listen: Option<SocketAddr>) -> Result<Resources, ConfigError> {
        let mut config = Config::read(self.config_file().as_deref())?;
        if let Some(address) = listen {
            config.override_listen(address);
        }
        config.refuse_loop()?;
        Resources::build(config)
    }

    /// Prints the report as JSON if that was asked for, else as `for_people` does.
    fn show<R: Serialize>(&self, report: &R, for_people: impl FnOnce(&R)) {
        if self.json {
            output::json(report)
        } else {
            for_people(report)
        }
    }
}
