//! Stores something new at the first account that takes it.

use axum::http::{HeaderMap, Method};
use brama_actors::{AccountId, Class, Fault, Kind, Lease, Plan, Refusal, Route, Unavailable, Walk};
use brama_protocol::{
    form::{Boundary, END_OF_PART, PartHead},
    stored,
};
use brama_providers::{
    Provider,
    client::{Response, request_id_in},
};
use brama_store::StoredId;
use bytes::Bytes;

use super::{
    Answer, Caller, Content, Spooled, Stored,
    call::{Call, Holder, Payload, unreadable},
    estimate::{Obstacle, Reservation},
    manifest::{BatchInput, Manifest},
    spool::Piece,
};
use crate::{
    dispatch::RequestContext,
    explain,
    ownership::{Named, Origin},
    telemetry::{record, spans},
};

/// One request that stores something.
pub struct Creation<'a> {
    pub stored: &'a Stored,
    pub caller: &'a Caller,
    pub context: &'a RequestContext,
}

pub struct FileUpload {
    pub boundary: Boundary,
    /// The form's other parts.
    pub fields: Vec<(PartHead, Bytes)>,
    pub head: PartHead,
    pub content: Spooled,
}

/// What is being stored.
pub(super) trait Subject: Sync {
    /// For a batch or its input file, the manifest with the models of this route's provider.
    fn manifest(&self, _route: &Route) -> Option<Manifest> {
        None
    }

    fn payload(&self, manifest: Option<&Manifest>) -> Payload;
}

impl Subject for Bytes {
    fn payload(&self, _: Option<&Manifest>) -> Payload {
        Payload::json(vec![Piece::Bytes(self.clone())])
    }
}

impl Subject for FileUpload {
    fn payload(&self, _: Option<&Manifest>) -> Payload {
        self.around(vec![self.content.piece(0..self.content.length)])
    }
}

impl FileUpload {
    /// The form with `content` as its file.
    pub(super) fn around(&self, content: Vec<Piece>) -> Payload {
        let boundary = &self.boundary;
        let fields = self
            .fields
            .iter()
            .flat_map(|(head, text)| [boundary.open(head), text.clone(), END_OF_PART]);
        let before = fields.chain([boundary.open(&self.head)]).map(Piece::Bytes);
        let after = [END_OF_PART, boundary.close()].map(Piece::Bytes);
        Payload {
            content_type: boundary.content_type(),
            pieces: before.chain(content).chain(after).collect(),
        }
    }

    fn is_for_batch(&self) -> bool {
        self.fields
            .iter()
            .any(|(head, text)| head.name() == "purpose" && text.trim_ascii() == b"batch")
    }
}

impl Creation<'_> {
    pub async fn file(&self, upload: FileUpload) -> Result<Answer, Refusal> {
        if upload.is_for_batch() {
            let input =
                BatchInput::of_lines(&upload.content, self.caller.snapshot.config.limits.max_body);
            let input = self.unless_refused(input.await)?;
            return self.batch_file(&upload, &input).await;
        }
        let plan = self.unless_refused(self.plan_without_model(&[]).await)?;
        self.walk(plan, &upload).await
    }

    pub async fn conversation(&self, body: Bytes) -> Result<Answer, Refusal> {
        let planning = async {
            let named = self.stored.check_items(self.caller, &body).await?;
            self.plan_without_model(&named).await
        };
        self.walk(self.unless_refused(planning.await)?, &body).await
    }

    /// Records a refusal that came before any account was asked.
    pub fn unless_refused<T>(&self, result: Result<T, Refusal>) -> Result<T, Refusal> {
        result.inspect_err(|refusal| self.stored.recorder.refused(self.context, None, refusal))
    }

    async fn plan_without_model(&self, named: &[Named]) -> Result<Plan, Refusal> {
        let mut plan = self
            .caller
            .plan_without_model(self.context.info.endpoint, named)?;
        self.stored.place(self.caller, &mut plan, named).await?;
        Ok(plan)
    }

    pub(super) async fn walk(&self, plan: Plan, subject: &impl Subject) -> Result<Answer, Refusal> {
        let Stored {
            store,
            actors,
            recorder,
            ..
        } = self.stored;
        // Its id would be lost in a crash, and with it the only way to the thing.
        let unwritable = |why| {
            Refusal::new(
                Kind::DependencyUnavailable,
                format!("nothing can be stored now: {why}"),
            )
        };
        self.unless_refused(store.try_flush().await.map_err(unwritable))?;
        let mut walk = Walk::new(self.context.info.id, plan.into());
        let refusal = loop {
            let called = match actors.next(&mut walk).await {
                Ok(lease) => self.call(lease, &mut walk, subject).await,
                Err(refusal) => Err(refusal),
            };
            match called {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => {}
                Err(refusal) => break refusal,
            }
        };
        let refusal = match refusal.kind {
            Kind::ContextLengthExceeded => Refusal {
                kind: Kind::RequestTooLarge,
                ..refusal
            },
            _ => refusal,
        };
        recorder.refused(self.context, Some(&walk), &refusal);
        Err(refusal)
    }

    /// `None` when the walk goes on.
    async fn call(
        &self,
        mut lease: Lease,
        walk: &mut Walk,
        subject: &impl Subject,
    ) -> Result<Option<Answer>, Refusal> {
        let request = &self.context.info;
        let (route, account) = (lease.route().clone(), lease.account().clone());
        let Some(provider) = self.caller.snapshot.provider_for(&account) else {
            return Err(Refusal::overloaded(
                "the accounts changed during this request",
            ));
        };
        let manifest = subject.manifest(&route);
        let batch = manifest.as_ref().filter(|_| request.endpoint.is_batch());
        let reservation = match batch
            .map(|it| Reservation::make(self, provider, &account, it))
            .transpose()
        {
            Ok(reservation) => reservation,
            Err(Obstacle::Client(refusal)) => return Err(refusal),
            Err(Obstacle::Account(over)) => {
                walk.pass_over(&account, &route, Unavailable::OverBudget(over));
                return Ok(None);
            }
        };
        let number = walk.failures() + 1;
        self.context.note_call(&route, &account, number);
        let span = spans::OpenSpan(spans::attempt(
            request,
            provider,
            &route.model,
            &account,
            number,
        ));
        let (id, headers, document) = match self
            .send(provider, &lease, || subject.payload(manifest.as_ref()))
            .await
        {
            Ok(created) => created,
            Err(fault) => {
                record::provider_rejected(request, &span, &route, &account, &fault);
                reservation.inspect(|it| it.fail(fault.maybe_billed));
                lease.failed(fault, walk).await;
                return Ok(None);
            }
        };
        lease.served(walk);
        self.record(
            &id,
            &account,
            &route,
            manifest.filter(|_| reservation.is_none()),
        );
        if let Some(reservation) = reservation {
            reservation.open(id);
            self.context.note_cost_unknown();
        }
        self.stored.store.flush().await;
        explain::store_walk(
            &self.stored.store,
            &self.stored.actors,
            request,
            Some(walk),
            Ok((&account, &route)),
        );
        spans::called(request, &route, &account, number);
        self.stored.recorder.served(self.context);
        Ok(Some(Answer {
            account: Some(account),
            headers,
            content: Content::Json(document),
        }))
    }

    /// The new id, and the provider's answer.
    async fn send(
        &self,
        provider: &Provider,
        lease: &Lease,
        payload: impl Fn() -> Payload,
    ) -> Result<(String, HeaderMap, Bytes), Fault> {
        let holder = Holder {
            provider,
            credential: lease.credential().clone(),
            limits: &self.caller.snapshot.config.limits,
        };
        let call = Call {
            method: Method::POST,
            endpoint: self.context.info.endpoint,
            rest: "",
            query: &self.caller.query,
            callers_headers: &self.caller.headers,
        };
        let Response { headers, body, .. } = holder.send(&call, || Some(payload())).await?;
        self.context
            .note_providers_request_id(request_id_in(&headers));
        // The provider has made it by now, so no other account is asked to make another.
        let document = holder.document(body).await.map_err(Fault::billed)?;
        let id = std::str::from_utf8(&document)
            .ok()
            .and_then(|json| stored::text_member(json, "id").ok());
        let without_id = || match document.trim_ascii_start().starts_with(b"<") {
            true => Fault::new(Class::Unreadable, "the provider answered with an HTML page"),
            false => unreadable("an object with an id").billed(),
        };
        Ok((id.ok_or_else(without_id)?, headers, document))
    }

    fn record(&self, id: &str, account: &AccountId, route: &Route, input: Option<Manifest>) {
        let origin = Origin {
            owner: self.caller.client.spender(),
            endpoint: self.context.info.endpoint,
            account,
            model: &route.model,
        };
        let notes = input.and_then(|manifest| serde_json::to_string(&manifest).ok());
        self.stored.ownership.record(StoredId {
            notes: notes.unwrap_or_default(),
            ..origin.of(id)
        });
    }
}
