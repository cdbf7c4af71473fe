//! Where a deployment is. If that cannot be known, the deployment is left out, and never guessed.

use brama_providers::{Cloud, PROFILES, Profile};
use url::Url;

use super::{
    Notes,
    node::{Node, is_plain_key},
    notes::Skip,
    prefixes::Prefix,
    secrets::names_secret,
    variables::{Secret, Variables},
};
use crate::config::from_api_base;

/// Headers that identify a program or turn a feature on. Any other may hold a secret.
const OPEN_HEADERS: [&str; 8] = [
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "http-referer",
    "openai-organization",
    "openai-project",
    "user-agent",
    "x-title",
];

/// What a `[providers.*]` table says.
#[derive(Clone, PartialEq)]
pub struct Site {
    /// What to call the provider.
    pub name: String,
    pub profile: &'static str,
    pub base_url: Option<Url>,
    pub region: Option<String>,
    pub project: Option<String>,
    pub headers: Vec<(String, Header)>,
}

#[derive(Clone, PartialEq)]
pub enum Header {
    Text(String),
    Secret(Secret),
}

impl Site {
    /// Also returns the key that the address held, if any.
    pub fn read(
        prefix: &Prefix,
        model: &str,
        params: &mut Node,
        variables: &mut Variables,
        notes: &mut Notes,
    ) -> Result<(Self, Option<Secret>), Skip> {
        let is_generic = prefix.profile == "openai-compatible";
        let usual_name = prefix.names.first().filter(|_| is_generic);
        let mut site = Self {
            name: (*usual_name.unwrap_or(&prefix.profile)).into(),
            profile: prefix.profile,
            base_url: prefix.address.and_then(|it| it.parse().ok()),
            region: None,
            project: None,
            headers: Vec::new(),
        };
        let written = params.take_any(&["aws_bedrock_runtime_endpoint", "base_url", "api_base"]);
        let written = written.or_else(|| variables.first_set(prefix.address_variables));
        let mut key = None;
        if let Some(written) = &written {
            key = site.locate(written, params, variables, notes)?;
        } else if site.base_url.is_none() && site.lacks_address() {
            let names = prefix.address_variables.join(" or ");
            let reason = format!(
                "there is no api_base; add one, or export {names} as for LiteLLM and import again"
            );
            return Err(Skip::new(&params.place, reason));
        }
        match Profile::named(site.profile).and_then(|it| it.cloud) {
            Some(Cloud::Aws) => site.region = Some(aws_region(model, params, variables, notes)?),
            Some(Cloud::Google) => site.read_project(params, variables)?,
            _ => {}
        }
        site.read_headers(params, variables, notes)?;
        Ok((site, key))
    }

    fn lacks_address(&self) -> bool {
        matches!(self.profile, "azure-openai" | "vllm" | "openai-compatible")
    }

    fn locate(
        &mut self,
        written: &Node,
        params: &mut Node,
        variables: &mut Variables,
        notes: &mut Notes,
    ) -> Result<Option<Secret>, Skip> {
        let (text, place) = (variables.value(written)?, &written.place);
        let url = Url::parse(&from_api_base(self.profile, &text)).ok();
        let mut url = url
            .filter(Url::has_host)
            .ok_or_else(|| Skip::new(place, "this is not a whole URL, such as https://host/v1"))?;
        if written.text() != Some(&text) {
            notes.add(
                place,
                "Carried as the variable's value is now, because Brama reads no address from \
                 a variable",
            );
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pairs: Vec<_> = url.query_pairs().into_owned().collect();
        // These fail only for an address that has no host.
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        url.set_fragment(None);
        if variables.secrets.is_in(url.as_str()) || has_token_in_path(&url) {
            return Err(Skip::new(
                place,
                "this address seems to hold a secret, which a Brama config must not",
            ));
        }
        if self.profile == "openai" {
            self.recognise(&url);
        }

        if login != ":" {
            let origin = format!("`Basic ` and the Base64 of the user:password in {place}");
            let secret = variables.invent(&login, &format!("{}_login", self.name), origin);
            self.headers
                .push(("authorization".into(), Header::Secret(secret)));
        }
        let (mut key, mut version) = (None, None);
        for (name, value) in pairs {
            if name == "api-version" && is_plain_key(&value) {
                version = Some(value);
            } else if names_secret(&name) {
                let origin = format!("the key in the address at {place}");
                key = Some(variables.invent(&value, &format!("{}_key", self.name), origin));
                notes.add(
                    place,
                    "The key in this address is not carried there: Brama sends one key, in a \
                     header",
                );
            } else {
                notes.add(
                    place,
                    "Carried without its query, which may hold a secret; add back what the \
                     server needs",
                );
            }
        }
        if url.path().contains("/openai/deployments/") {
            let written = params.take("api_version").map(|it| variables.public(&it));
            version = version.or(written.transpose()?);
        } else if self.profile == "azure-openai" {
            version = None;
        }
        if let Some(version) = version {
            url.query_pairs_mut().append_pair("api-version", &version);
        }
        self.base_url = Some(url);
        Ok(key)
    }

    /// LiteLLM's `openai/` stands for any server that speaks Chat.
    fn recognise(&mut self, url: &Url) {
        let is_here = |profile: &&Profile| {
            let own = profile.base_url.and_then(|it| Url::parse(it).ok());
            profile.needs_key && profile.env_prefix.is_some() && own.as_ref() == Some(url)
        };
        if let Some(profile) = PROFILES.iter().find(is_here) {
            (self.profile, self.name) = (profile.name, profile.name.into());
            return;
        }
        let domain = url.domain().filter(|_| url.scheme() == "https");
        let owner = domain.and_then(|it| it.rsplit('.').nth(1));
        let owner = owner.filter(|it| !it.is_empty() && is_plain_key(it));
        self.name = owner.unwrap_or("local").into();
        if self.name != "openai" {
            self.profile = "openai-compatible";
        }
    }

    fn read_project(&mut self, params: &mut Node, variables: &mut Variables) -> Result<(), Skip> {
        let project = params.take_any(&["vertex_project", "vertex_ai_project"]);
        let project =
            project.or_else(|| variables.first_set(&["VERTEXAI_PROJECT", "VERTEX_PROJECT"]));
        let project = project.ok_or_else(|| {
            Skip::new(
                &params.place,
                "there is no vertex_project; add one, or export VERTEXAI_PROJECT and import again",
            )
        })?;
        self.project = Some(variables.public(&project)?);
        let region = params.take_any(&["vertex_location", "vertex_ai_location"]);
        let region =
            region.or_else(|| variables.first_set(&["VERTEXAI_LOCATION", "VERTEX_LOCATION"]));
        let region = region.map(|it| variables.public(&it)).transpose()?;
        self.region = Some(region.unwrap_or("us-central1".into()));
        Ok(())
    }

    fn read_headers(
        &mut self,
        params: &mut Node,
        variables: &mut Variables,
        notes: &mut Notes,
    ) -> Result<(), Skip> {
        let mut written = Vec::new();
        for key in ["default_headers", "headers", "extra_headers"] {
            let entries = |it: &Node| Some(it.entries().to_vec()).filter(|it| !it.is_empty());
            written.extend(params.take_if(key, entries).unwrap_or_default());
        }
        let organization = params.take_if("organization", |it| it.text().map(|_| it.clone()));
        written.extend(organization.map(|it| ("openai-organization".into(), it)));
        for (name, node) in written.into_iter().filter(|(_, it)| !it.is_empty()) {
            if !is_plain_key(&name) {
                notes.add(
                    &node.place,
                    "Not carried, because this is not a header's name",
                );
                continue;
            }
            let name = name.to_ascii_lowercase();
            let is_open = OPEN_HEADERS.contains(&&*name);
            let value = match is_open.then(|| variables.public(&node).ok()).flatten() {
                Some(text) if node.text() == Some(&text) => Header::Text(text),
                _ => Header::Secret(variables.secret(&node, &format!("{}_{name}", self.name))?),
            };
            self.headers.retain(|(other, _)| *other != name);
            self.headers.push((name, value));
        }
        Ok(())
    }
}

/// Cloudflare's addresses hold an account's id, which looks the same but is no secret.
fn has_token_in_path(url: &Url) -> bool {
    let is_token = |part: &str| {
        part.len() >= 32
            && (part.bytes().all(|it| it.is_ascii_alphanumeric())
                || uuid::Uuid::try_parse(part).is_ok())
    };
    let is_cloudflare = url
        .domain()
        .is_some_and(|it| it.ends_with(".cloudflare.com"));
    !is_cloudflare && url.path().split('/').any(is_token)
}

fn aws_region(
    model: &str,
    params: &mut Node,
    variables: &mut Variables,
    notes: &mut Notes,
) -> Result<String, Skip> {
    if let Some(written) = params.take("aws_region_name") {
        return variables.public(&written);
    }
    if let Some(region) = model
        .strip_prefix("arn:")
        .and_then(|it| it.split(':').nth(2))
    {
        return Ok(region.into());
    }
    match variables.first_set(&["AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"]) {
        Some(variable) => variables.public(&variable),
        None => {
            notes.add(
                &params.place,
                "No region is named, so this is in us-west-2, LiteLLM's last resort; correct \
                 `region` if your AWS profile names another",
            );
            Ok("us-west-2".into())
        }
    }
}
