//! Begins batches. OpenAI's requests are uploaded as a file first, and Anthropic's come with the batch.

use std::collections::BTreeSet;

use brama_actors::{Plan, Refusal, Route};
use brama_protocol::stored;
use bytes::Bytes;

use super::{
    Answer, Creation, FileUpload, Spooled,
    call::Payload,
    create::Subject,
    forward::account_not_allowed,
    manifest::{BatchInput, Manifest},
    placement::BatchRoutes,
};
use crate::ownership::not_found;

const INPUT_FILE: &str = "input_file_id";

/// Requests on disk, whose models are renamed on their way to the provider.
struct Requests<'a> {
    input: &'a BatchInput,
    routes: BatchRoutes,
    content: &'a Spooled,
    /// Set if they are sent as a file.
    form: Option<&'a FileUpload>,
}

/// A batch of a file that the provider already has.
struct OfFile {
    body: Bytes,
    manifest: Manifest,
}

impl Subject for Requests<'_> {
    fn manifest(&self, route: &Route) -> Option<Manifest> {
        Some(self.routes.resolve(&self.input.manifest, route))
    }

    fn payload(&self, manifest: Option<&Manifest>) -> Payload {
        let pieces = self
            .input
            .pieces(self.content, manifest.unwrap_or(&self.input.manifest));
        match self.form {
            Some(form) => form.around(pieces),
            None => Payload::json(pieces),
        }
    }
}

impl Subject for OfFile {
    fn manifest(&self, _: &Route) -> Option<Manifest> {
        Some(self.manifest.clone())
    }

    fn payload(&self, _: Option<&Manifest>) -> Payload {
        self.body.payload(None)
    }
}

impl Creation<'_> {
    pub async fn message_batch(&self, content: Spooled) -> Result<Answer, Refusal> {
        let input = BatchInput::of_messages(&content, self.caller.snapshot.config.limits.max_body);
        self.send_requests(&self.unless_refused(input.await)?, &content, None)
            .await
    }

    pub(super) async fn batch_file(
        &self,
        upload: &FileUpload,
        input: &BatchInput,
    ) -> Result<Answer, Refusal> {
        self.send_requests(input, &upload.content, Some(upload))
            .await
    }

    pub async fn batch(&self, body: Bytes) -> Result<Answer, Refusal> {
        let (plan, manifest) = self.unless_refused(self.plan_for_file(&body).await)?;
        self.walk(plan, &OfFile { body, manifest }).await
    }

    async fn send_requests(
        &self,
        input: &BatchInput,
        content: &Spooled,
        form: Option<&FileUpload>,
    ) -> Result<Answer, Refusal> {
        let Self {
            stored,
            caller,
            context,
        } = *self;
        let planning = async {
            let named = stored
                .ownership
                .check(&caller.snapshot, &caller.client, &input.references)
                .await?;
            let (mut plan, routes) = stored
                .plan_batch(caller, context.info.endpoint, &input.manifest)
                .await?;
            stored.place(caller, &mut plan, &named).await?;
            Ok((plan, routes))
        };
        let (plan, routes) = self.unless_refused(planning.await)?;
        self.walk(
            plan,
            &Requests {
                input,
                routes,
                content,
                form,
            },
        )
        .await
    }

    /// The file's models are checked again, since the client's allowlist may have changed.
    async fn plan_for_file(&self, body: &[u8]) -> Result<(Plan, Manifest), Refusal> {
        let (client, snapshot) = (&self.caller.client, &self.caller.snapshot);
        let id = stored::text_member(&String::from_utf8_lossy(body), INPUT_FILE);
        let id = id.map_err(|refusal| refusal.reworded(|why| format!("the body: {why}")))?;
        let file = self.stored.ownership.find(client, &id).await?;
        let file = file.ok_or_else(|| not_found(client, INPUT_FILE))?;
        let provider = snapshot
            .provider_for(&file.account)
            .ok_or_else(|| not_found(client, INPUT_FILE))?;
        let manifest: Manifest = serde_json::from_str(&file.notes).map_err(|_| {
            Refusal::bad_field(
                INPUT_FILE,
                "upload the file again, with the purpose `batch`",
            )
        })?;
        if !client.may_use_account(&file.account) {
            return Err(account_not_allowed(client, &file.account));
        }
        if let Some(part) = manifest
            .parts
            .iter()
            .find(|it| !client.may_select(&provider.route(&it.model), &it.name))
        {
            let message = format!("client '{}' may not use {}", client.name, part.name);
            return Err(Refusal::forbidden("model_not_allowed", message));
        }
        let mut plan = self
            .caller
            .plan(self.context.info.endpoint, [provider.route(&file.model)]);
        plan.accounts = Some(BTreeSet::from([file.account]).into());
        Ok((plan, manifest))
    }
}
