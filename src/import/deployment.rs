//! One entry of `model_list`.

use brama_protocol::Endpoint;
use brama_providers::Profile;

use super::{
    Notes,
    address::Site,
    credential,
    facts::{Budget, Facts, either},
    model,
    node::Node,
    notes::Skip,
    pools::{Account, Provider, Target},
    variables::Variables,
    write::Writer,
};
use crate::{Config, ConfigError};

/// For a deployment that states no `mode`: parts of models' names, and the mode that each implies.
const MODES_BY_NAME: [(&str, &str); 8] = [
    ("rerank", "rerank"),
    ("embed", "embedding"),
    ("dall-e", "image_generation"),
    ("gpt-image", "image_generation"),
    ("imagen-", "image_generation"),
    ("whisper", "audio_transcription"),
    ("-transcribe", "audio_transcription"),
    ("tts-1", "audio_speech"),
];

#[derive(Clone)]
pub struct Deployment {
    pub place: String,
    pub group: String,
    /// With one account.
    pub target: Target,
    pub order: Option<f64>,
    /// `weight`, `rpm` and `tpm`.
    pub weights: [f64; 3],
}

/// Holds what the rest of the file says about every deployment.
pub struct Reader {
    variables: Variables,
    /// Each entry of `credential_list`, and whether a deployment names it.
    credentials: Vec<(Node, bool)>,
    /// `api_base` and `api_key` under `litellm_settings`.
    defaults: Vec<(String, Node)>,
    default_params: Node,
    default_concurrent: Option<i64>,
}

impl Reader {
    pub fn new(
        mut variables: Variables,
        file: &mut Node,
        router: &mut Node,
        library: &mut Node,
    ) -> Self {
        let credentials = file
            .take("credential_list")
            .into_iter()
            .flat_map(Node::into_items);
        let default = |key: &str| Some((key.to_owned(), library.take(key)?));
        let defaults = ["api_base", "api_key"]
            .into_iter()
            .filter_map(default)
            .collect();
        router.take_if("routing_strategy", |it| {
            (it.text()? == "simple-shuffle").then_some(())
        });
        Self {
            credentials: credentials.map(|it| (it, false)).collect(),
            defaults,
            default_params: router.take("default_litellm_params").unwrap_or_default(),
            default_concurrent: router
                .take_if("default_max_parallel_requests", |it| variables.count(it)),
            variables,
        }
    }

    pub fn read(&mut self, entry: Node, notes: &mut Notes) -> Option<Deployment> {
        let place = entry.place.clone();
        // The details of a deployment that is left out are of no interest.
        let mut details = Notes::default();
        match self.deployment(entry, &mut details) {
            Ok(deployment) => {
                for (sentence, places) in details.0 {
                    places.iter().for_each(|place| notes.add(place, &sentence));
                }
                Some(deployment)
            }
            Err(skip) => {
                let place = match skip.place.starts_with(&place) {
                    true => skip.place,
                    false => format!("{place}, through {}", skip.place),
                };
                notes.add(&place, format!("DEPLOYMENT LEFT OUT: {}", skip.reason));
                None
            }
        }
    }

    pub fn finish(self, notes: &mut Notes) -> Variables {
        for (unused, _) in self.credentials.iter().filter(|(_, is_used)| !is_used) {
            notes.add(
                &unused.place,
                "Not carried, because no deployment names this credential",
            );
        }
        self.variables
    }

    fn deployment(&mut self, mut entry: Node, notes: &mut Notes) -> Result<Deployment, Skip> {
        let place = entry.place.clone();
        let missing =
            |key: &str| Skip::new(&place, format!("it has no {key}; check the indentation"));
        let group = entry
            .take("model_name")
            .ok_or_else(|| missing("model_name"))?;
        let group = self.variables.public(&group)?;
        let mut params = entry.take("litellm_params").unwrap_or_default();
        let mut info = entry.take("model_info").unwrap_or_default();
        let written = params
            .take("model")
            .ok_or_else(|| missing("litellm_params.model"))?;
        self.complete(&mut params)?;
        let (prefix, mut model) = model::read(&written, &mut params, &mut self.variables)?;
        if prefix.takes_defaults() {
            add_missing(&mut params, &self.defaults);
        }

        let variables = &mut self.variables;
        let mode = either(&mut info, &mut params, "mode", |it| {
            Some(it.text()?.to_owned())
        });
        let embeds = mode.as_deref() == Some("embedding") || model.contains("embed");
        if let Some(reason) = unserved(mode.as_deref(), &model, prefix.profile) {
            return Err(Skip::new(&place, reason));
        }
        let mut facts = Facts::read(&mut params, &mut info, embeds, variables);
        if prefix.profile == "bedrock"
            && let Some(id) = params.take("model_id")
        {
            facts.base_model = Some(std::mem::replace(&mut model, variables.public(&id)?));
        }
        let (mut site, key) = Site::read(prefix, &model, &mut params, variables, notes)?;
        let account = Account {
            credential: credential::read(prefix, &site, key, &mut params, variables, notes)?,
            max_concurrent: either(&mut params, &mut entry, "max_parallel_requests", |it| {
                variables.count(it)
            })
            .or(self.default_concurrent),
            budget: Budget::read(&mut params, variables),
        };
        if matches!(prefix.profile, "openai" | "azure-openai") {
            let bare = model.strip_prefix("responses/").map(str::to_owned);
            facts.only_responses = bare.is_some() || mode.as_deref() == Some("responses");
            model = bare.unwrap_or(model);
            if facts.only_responses && site.profile == "openai-compatible" {
                site.profile = "openai";
            }
        }
        let target = Target {
            site,
            accounts: vec![account],
            model,
            facts,
        };
        ensure_loads(&target, &place)?;

        let order = either(&mut params, &mut info, "order", |it| variables.number(it));
        let weight = params.take_if("weight", |it| variables.number(it));
        // These stay in the tree, since they are limits too, and are not carried as such.
        let mut rate = |key| {
            params
                .get(key)
                .or(entry.get(key))
                .and_then(|it| variables.number(it))
        };
        let weights = [weight, rate("rpm"), rate("tpm")].map(Option::unwrap_or_default);
        for rest in [params, info, entry] {
            notes.left_over(rest);
        }
        Ok(Deployment {
            place,
            group,
            target,
            order,
            weights,
        })
    }

    /// Adds the router's defaults, and the named credential, whose values beat the deployment's.
    fn complete(&mut self, params: &mut Node) -> Result<(), Skip> {
        add_missing(params, self.default_params.entries());
        let Some(name) = params.take("litellm_credential_name") else {
            return Ok(());
        };
        let is_named = |entry: &Node| {
            entry
                .get("credential_name")
                .is_some_and(|it| it.text() == name.text())
        };
        let (entry, is_used) = self
            .credentials
            .iter_mut()
            .find(|(it, _)| is_named(it))
            .ok_or_else(|| {
                Skip::new(
                    &name.place,
                    "credential_list has no such credential; copy it there from LiteLLM's database",
                )
            })?;
        *is_used = true;
        for (key, value) in entry
            .get("credential_values")
            .map_or(&[][..], Node::entries)
        {
            params.set(key.clone(), value.clone());
        }
        Ok(())
    }
}

fn add_missing(params: &mut Node, defaults: &[(String, Node)]) {
    for (key, value) in defaults {
        if params.get(key).is_none() {
            params.set(key.clone(), value.clone());
        }
    }
}

/// Has Brama's own loader judge the deployment alone, so that a bad one costs only itself.
fn ensure_loads(target: &Target, place: &str) -> Result<(), Skip> {
    let mut provider = Provider::new("imported".into(), target);
    provider.add(target);
    let mut writer = Writer::default();
    writer.providers(&[provider]);
    let refusal = Config::from_text(&writer.finish().config).err();
    match refusal.and_then(|error| error.into_each().into_iter().next()) {
        None => Ok(()),
        Some(ConfigError::Invalid { problem, .. }) => Err(Skip::new(
            place,
            format!("Brama would refuse it: {problem}"),
        )),
        Some(other) => Err(Skip::new(place, other.to_string())),
    }
}

/// Why Brama cannot serve such a model at this profile.
fn unserved(mode: Option<&str>, model: &str, profile: &str) -> Option<String> {
    let implied = MODES_BY_NAME.iter().find(|(part, _)| model.contains(part));
    let (endpoint, what) = match mode.or(implied.map(|(_, mode)| *mode))? {
        "chat" | "completion" | "responses" | "moderation" | "batch" => return None,
        "embedding" if !matches!(profile, "bedrock" | "vertex") => return None,
        "embedding" => return Some("Brama serves no embeddings at Bedrock or Vertex".into()),
        "image_generation" => (Endpoint::ImageGenerations, "images"),
        "image_edit" => (Endpoint::ImageEdits, "image edits"),
        "audio_speech" => (Endpoint::Speech, "speech"),
        "audio_transcription" => (Endpoint::Transcriptions, "transcriptions"),
        _ => {
            return Some(
                "Brama serves only conversations, embeddings, moderation, images and sound".into(),
            );
        }
    };
    let is_served = Profile::named(profile).is_some_and(|it| it.endpoints.contains(&endpoint));
    (!is_served).then(|| format!("Brama serves no {what} at {profile}"))
}
