//! What `brama serve` tells a person: where it is, and a first request to paste.

use serde_json::json;

use crate::{Config, Gateway, config::SecretSource, dialects::Endpoint};

pub const NO_ACCOUNT: &str = "\
There is no account yet. While the gateway runs, add one with

  brama accounts add main --provider openai

or, with no config file, export a key such as OPENAI_API_KEY or ANTHROPIC_API_KEY and start again.";

pub struct Banner {
    /// `None` when the key is the generated one.
    key: Option<SecretSource>,
}

impl Banner {
    pub fn new(config: &Config) -> Self {
        let unrestricted = config
            .clients
            .iter()
            .find(|entry| entry.client.terms.models.is_none());
        let client = unrestricted.or(config.clients.first());
        Self {
            key: client.map(|client| client.key.source.clone()),
        }
    }

    pub fn text(&self, gateway: &Gateway) -> String {
        let (url, accounts, live) = (gateway.url(), gateway.actors().accounts(), gateway.live());
        let example = accounts.iter().find_map(|account| {
            let provider = live.providers.get(&account.spec.provider)?;
            let model = provider
                .configured
                .models
                .first()
                .map_or(provider.profile.example_model, |model| &model.id);
            Some((
                provider.profile.endpoints.first()?,
                format!("{}/{model}", provider.id),
            ))
        });
        let Some((endpoint, model)) = example else {
            return format!("Brama is listening on {url}.\n\n{NO_ACCOUNT}\n");
        };
        // The line reads the key where it lies, so that no terminal or log ever shows it.
        let key = match self
            .key
            .clone()
            .unwrap_or(SecretSource::File(gateway.client_key_file()))
        {
            SecretSource::Env(name) => format!("$(printenv {})", quoted(&name)),
            SecretSource::File(path) => {
                let path = std::path::absolute(&path).unwrap_or(path);
                format!("$(cat {})", quoted(&path.to_string_lossy()))
            }
        };
        let mut body =
            json!({ "model": model, "messages": [{ "role": "user", "content": "Say hello." }] });
        match endpoint {
            Endpoint::Messages => body["max_tokens"] = 64.into(),
            Endpoint::Responses => {
                body = json!({ "model": model, "input": body["messages"], "stream": true, "store": false })
            }
            _ => {}
        }
        let (path, body) = (endpoint.path(), body.to_string().replace('\'', r"'\''"));
        format!(
            "Brama is listening on {url} with {}; its console is at /console. Try:\n\n\
             curl {url}/v1{path} -H \"Authorization: Bearer {key}\" \
             -H 'Content-Type: application/json' -d '{body}'\n",
            super::check::accounts_by_provider(accounts.iter().map(|account| &*account.spec))
        )
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
