//! `brama run`: becomes a program that is set up to call the running gateway.

mod claude;
mod opencode;
mod programs;

use std::{ffi::OsString, io, os::unix::process::CommandExt, path::Path, process::Command};

use brama_credentials::{SecretError, SecretSource};
use brama_store::state_dir;
use secrecy::ExposeSecret;
use url::form_urlencoded::byte_serialize;

use self::programs::{Model, Program, Target};
use super::{
    CliError, Options, Outcome, output,
    remote::{Remote, RemoteError},
};
use crate::{
    Config,
    config::Secrets,
    report::{ModelList, ModelRow},
};

#[derive(clap::Args)]
pub struct Flags {
    /// A route, alias or selector [default: the program's own --model, else `best`]
    #[arg(long, short, env = "BRAMA_MODEL")]
    model: Option<String>,
    /// claude, codex, gemini, opencode, or any program that reads the SDKs' usual variables
    program: OsString,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(
        "there is no client key: set BRAMA_CLIENT_KEY to one, which `brama keys create` can make"
    )]
    NoKey,
    #[error("opencode needs a model: add --model provider/model, or a `best` alias to the config")]
    NoModel,
    #[error(
        "there is no client key, because {0}; set BRAMA_CLIENT_KEY, or pass the gateway's --config"
    )]
    Unreadable(SecretError),
    #[error(
        "the gateway refused the key in {0}: {1}; set BRAMA_CLIENT_KEY, or pass the gateway's --config"
    )]
    KeyRefused(SecretSource, String),
    #[error("{0} is not a readable JSON object, so Brama cannot add its own settings to it")]
    NotJson(&'static str),
    #[error("{0} cannot be started: {1}")]
    NotStarted(String, io::Error),
}

pub async fn run(
    options: &Options,
    Flags {
        model,
        program,
        mut arguments,
    }: Flags,
) -> Outcome {
    let secrets = Config::secrets(options.config_file().as_deref())?;
    let source = key_source(options, &secrets)?;
    let remote = Remote::find_with(options, |_| {
        Ok(source.read().map_err(RunError::Unreadable)?)
    })?;
    let list: ModelList = match remote.get("/v1/models").await {
        Err(RemoteError::Problem(problem)) if problem.status == 401 => {
            return Err(RunError::KeyRefused(source, output::sanitized(&problem.detail)).into());
        }
        list => list?,
    };
    let kind = Program::of(Path::new(&program));
    let best = || {
        let row = list.data.iter().find(|row| row.id == "best")?;
        if let Some(first) = row.routes.first().filter(|_| kind != Program::Other) {
            eprintln!(
                "Using the model `best`, which begins with {}; --model chooses another.",
                output::sanitized(first)
            );
        }
        Some(row.id.clone())
    };
    let name = kind.take_model(&mut arguments).or(model).or_else(best);
    let model = match name {
        Some(name) => Some(describe(name, &remote, list).await),
        None => None,
    };

    if let Some(advice) = kind.advice(model.as_ref()) {
        output::warnings(&[advice]);
    }
    let target = Target {
        url: remote.url(),
        key: remote.token().expose_secret(),
        model,
    };
    let mut command = Command::new(&program);
    for name in &secrets.variables {
        command.env_remove(name);
    }
    kind.set_up(&mut command, &target, arguments)?;
    // The program takes this process's place, so its signals and exit status need no relaying.
    let error = command.exec();
    Err(RunError::NotStarted(program.to_string_lossy().into(), error).into())
}

/// `name` may be a route without its provider, or one that is in no list.
async fn describe(name: String, remote: &Remote, list: ModelList) -> Model {
    let in_path = String::from_iter(byte_serialize(name.as_bytes())).replace('+', "%20");
    let is_bare_name = |row: &ModelRow| {
        row.id
            .split_once('/')
            .is_some_and(|(_, model)| model == name)
    };
    let row = remote
        .get::<ModelRow>(&format!("/v1/models/{in_path}"))
        .await
        .ok();
    let row = row.or_else(|| list.data.into_iter().find(is_bare_name));
    Model {
        window: row.as_ref().and_then(|row| row.context_window),
        max_output: row.and_then(|row| row.max_tokens),
        name,
    }
}

/// With `--url` the gateway may be another's, which must not be sent this machine's keys.
fn key_source(options: &Options, secrets: &Secrets) -> Result<SecretSource, CliError> {
    let exported = SecretSource::Env("BRAMA_CLIENT_KEY".into());
    match (&options.url, &*secrets.clients) {
        _ if exported.read().is_ok() => Ok(exported),
        (None, []) => Ok(SecretSource::File(
            state_dir::locate()?.join(state_dir::CLIENT_KEY),
        )),
        (None, [only]) => Ok(only.source.clone()),
        // Each client has its own budget, so the choice is the user's.
        _ => Err(RunError::NoKey.into()),
    }
}
