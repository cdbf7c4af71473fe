//! The banner of `brama serve`: the gateway's address, and an example request to paste.

use brama_actors::{Route, time};
use brama_credentials::SecretSource;
use brama_protocol::{Dialect, Endpoint};
use brama_providers::Provider;
use serde_json::{Value, json};

use super::summary::{NO_ACCOUNT, accounts_by_provider};
use crate::{Config, Gateway, clients::Origin, registry::ConfigSnapshot, resources::Resources};

pub fn text(gateway: &Gateway) -> String {
    let reach = who_may_connect(&gateway.snapshot().config);
    welcome(gateway)
        + &console(gateway)
        + &reach.map(|text| format!("\n{text}\n")).unwrap_or_default()
}

fn console(gateway: &Gateway) -> String {
    let token = match &gateway.snapshot().config.admin_token {
        Some(configured) => configured.source.clone(),
        None => SecretSource::File(gateway.admin_token_file()),
    };
    format!(
        "\nThe console is at {}/console. Its admin token is in {token}\n",
        gateway.url()
    )
}

/// `None` for a gateway that only this machine reaches, in plain HTTP.
fn who_may_connect(config: &Config) -> Option<String> {
    let https = config.tls.as_ref().map(|_| "The same port serves HTTPS.");
    if config.listen.ip().is_loopback() {
        return https.map(Into::into);
    }
    let peers = Vec::from_iter(config.trusted_peers.iter().map(ToString::to_string));
    let refused = match &*peers {
        [] => "every other machine".into(),
        peers => format!("other machines outside {}", peers.join(", ")),
    };
    let cure =
        https.unwrap_or("To serve them, set server.tls, or list them in server.trusted_peers.");
    Some(format!("Plain HTTP from {refused} gets a 426. {cure}"))
}

fn welcome(gateway: &Gateway) -> String {
    let url = gateway.url();
    let snapshot = gateway.snapshot();
    let accounts = gateway.actors().accounts();
    let example = accounts.iter().find_map(|account| {
        let provider = snapshot.providers.get(&account.spec.provider)?;
        let route = example_route(&snapshot.resources, provider);
        // Chat's is the example that most people know.
        let endpoint = match provider.translate_to {
            Dialect::Messages => Endpoint::Messages,
            Dialect::Responses if !provider.endpoints.contains(&Endpoint::Chat) => {
                Endpoint::Responses
            }
            _ => Endpoint::Chat,
        };
        Some((endpoint, route))
    });
    let Some((endpoint, route)) = example else {
        return format!("Brama is listening on {url}.\n\n{NO_ACCOUNT}\n");
    };
    let (advice, key) = match key_source(gateway, &snapshot) {
        Some(source) => ("Try", shell_substitution(&source)),
        None => (
            "With a key from `brama keys create` in BRAMA_CLIENT_KEY, try",
            "$BRAMA_CLIENT_KEY".into(),
        ),
    };
    let body = example_body(endpoint, &route.to_string()).to_string();
    format!(
        "Brama is listening on {url} with {}. {advice}:\n\n\
         curl {url}/v1{} -H \"Authorization: Bearer {key}\" \
         -H 'Content-Type: application/json' -d '{}'\n",
        accounts_by_provider(accounts.iter().map(|account| &*account.spec)),
        endpoint.path(),
        body.replace('\'', r"'\''"),
    )
}

/// The provider's first model that is not shut down, or else the successor of its usual example.
fn example_route(resources: &Resources, provider: &Provider) -> Route {
    /// Successors may name each other.
    const MAX_SUCCESSORS: usize = 8;
    let facts = |route: &Route| resources.facts(provider.profile, route, None);
    let named = provider
        .models
        .iter()
        .map(|model| provider.route(&model.id));
    let usual = provider.route(provider.profile.example_model);
    let first = named.clone().next().unwrap_or(usual);
    let successors = std::iter::successors(Some(first.clone()), |route| {
        Some(provider.route(&facts(route).successor?))
    });
    let mut routes = named.chain(successors.take(MAX_SUCCESSORS));
    routes
        .find(|route| !facts(route).is_shut_down(time::today()))
        .unwrap_or(first)
}

/// Where a client key can be read. `None` once the generated key is revoked, since created keys are
/// stored only as hashes.
fn key_source(gateway: &Gateway, snapshot: &ConfigSnapshot) -> Option<SecretSource> {
    let configured = &snapshot.config.clients;
    let unrestricted = configured
        .iter()
        .find(|entry| entry.client.limits.models.is_none());
    match unrestricted.or(configured.first()) {
        Some(entry) => Some(entry.key.source.clone()),
        None => (snapshot.keys.all())
            .any(|key| key.origin == Origin::Generated)
            .then(|| SecretSource::File(gateway.client_key_file())),
    }
}

/// A shell substitution that reads the key from its source, so that no terminal or log shows it.
fn shell_substitution(source: &SecretSource) -> String {
    let (command, argument) = match source {
        SecretSource::Env(name) => ("printenv", name.into()),
        SecretSource::File(path) => ("cat", path.to_string_lossy()),
    };
    let argument = shlex::try_quote(&argument).unwrap_or_default();
    format!("$({command} {argument})")
}

fn example_body(endpoint: Endpoint, model: &str) -> Value {
    let messages = json!([{ "role": "user", "content": "Say hello." }]);
    match endpoint {
        Endpoint::Messages => json!({ "model": model, "messages": messages, "max_tokens": 64 }),
        Endpoint::Responses => {
            json!({ "model": model, "input": messages, "stream": true, "store": false })
        }
        _ => json!({ "model": model, "messages": messages }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listening_beyond_loopback_says_who_is_refused() {
        let mut config = Config::default();
        assert_eq!(who_may_connect(&config), None);

        config.listen = "0.0.0.0:8080".parse().unwrap();
        let notice = who_may_connect(&config).unwrap();
        assert!(
            notice.contains("every other machine gets a 426"),
            "{notice}"
        );

        config.trusted_peers = vec!["10.0.0.0/8".parse().unwrap()];
        let notice = who_may_connect(&config).unwrap();
        assert!(notice.contains("outside 10.0.0.0/8 gets a 426"), "{notice}");
    }
}
