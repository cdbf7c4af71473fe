//! The request as one account is sent it, and the way back for its answer.

use axum::http::HeaderMap;
use brama_actors::{AccountId, Class, Fault, Lease};
use bytes::Bytes;

use super::{Errand, Payload};
use crate::{
    conversation::reasoning::{self, Foreign},
    dialects::{Endpoint, Scanned, Summary, session_hints},
    providers::Provider,
    translate::{
        self, Manners, Render, Target, Translation,
        answer::Wishes,
        read::{Dropped, Misfit},
        stream_only::{self, Gathering},
    },
};

const FOREIGN_REASONING: &str = "foreign_reasoning";

pub(super) struct Outgoing {
    pub endpoint: Endpoint,
    /// The provider streams, whether or not the caller does.
    pub stream: bool,
    /// The body around the model's name, which is put in last.
    pub body: [Bytes; 2],
    /// Fields to put in after the model's name.
    pub added: &'static str,
    /// A Chat stream says what it cost only when asked, and this caller did not ask.
    pub asks_for_usage: bool,
    pub headers: HeaderMap,
    pub dropped: Dropped,
    /// Set when the request was translated.
    wishes: Option<Wishes>,
}

impl Outgoing {
    /// In the same dialect nothing is parsed or copied, unless the provider or a repair needs it.
    pub fn new(
        errand: &Errand,
        payload: &Payload,
        provider: &Provider,
        lease: &Lease,
        repairing: bool,
    ) -> Result<Self, Misfit> {
        let (endpoint, manners) = (
            provider.endpoint_for(errand.endpoint),
            &provider.profile.manners,
        );
        let forced = manners.streams_only.is_some() && endpoint.generates();
        let mut outgoing = Self {
            endpoint,
            stream: errand.stream || forced,
            body: payload.body.around_model(),
            headers: endpoint.dialect().forwarded(&payload.headers),
            dropped: Dropped::default(),
            wishes: None,
            added: "",
            asks_for_usage: false,
        };
        if endpoint != errand.endpoint {
            outgoing.translate(errand, payload, manners, &lease.route().model)?;
        } else if endpoint == Endpoint::Chat
            && errand.stream
            && manners.takes_stream_options
            && let Some(asking) = payload.body.asking_for_usage()
        {
            ((outgoing.body, outgoing.added), outgoing.asks_for_usage) = (asking, true);
        }
        if forced
            && let Some(json) =
                stream_only::conform(&outgoing.json(), manners, &mut outgoing.dropped)?
        {
            outgoing.replace(json);
        }
        // Reasoning that the account did not issue is left out only once it has refused it.
        let strict = || {
            errand
                .app
                .conversations
                .is_strict(errand.thread, lease.account())
        };
        if (repairing || strict())
            && let Foreign::Removable(json) = outgoing.foreign(errand, lease.account())
        {
            outgoing.replace(json.into());
            outgoing.dropped.add(FOREIGN_REASONING);
        }
        Ok(outgoing)
    }

    fn translate(
        &mut self,
        errand: &Errand,
        payload: &Payload,
        manners: &Manners,
        model: &str,
    ) -> Result<(), Misfit> {
        let (from, dialect) = (errand.endpoint.dialect(), self.endpoint.dialect());
        let target = Target {
            dialect,
            stream: self.stream,
            manners,
            model,
        };
        let translated =
            translate::request(from, payload.body.bytes(), &target, &mut self.dropped)?;
        self.body = translated.around_model;
        self.wishes = Some(Wishes {
            spare_id: errand.id.to_string(),
            ..translated.wishes
        });
        // The caller's version and beta headers are about a dialect that is not sent.
        self.headers = dialect.forwarded(&session_hints(&payload.headers));
        Ok(())
    }

    /// The answer is in the caller's dialect.
    pub const fn passes_through(&self) -> bool {
        self.wishes.is_none()
    }

    pub fn lacks_foreign_reasoning(&self) -> bool {
        self.dropped.0.iter().any(|what| what == FOREIGN_REASONING)
    }

    /// What becomes of the provider's stream; with `None` it is passed on as it comes.
    pub fn render(&self, errand: &Errand) -> Option<Box<dyn Render>> {
        let (from, to, most) = (
            self.endpoint.dialect(),
            errand.endpoint.dialect(),
            errand.live.config.limits.max_body,
        );
        match self.wishes.clone() {
            Some(wishes) => Some(Box::new(Translation::new(
                from,
                to,
                errand.stream,
                wishes,
                most,
            ))),
            None if !errand.stream => Some(Box::new(Gathering::new(most))),
            None => None,
        }
    }

    /// The provider's whole answer as the caller gets it.
    pub fn answer(&self, errand: &Errand, body: Bytes, summary: &Summary) -> Result<Bytes, Misfit> {
        match &self.wishes {
            Some(wishes) => translate::answer(
                self.endpoint.dialect(),
                errand.endpoint.dialect(),
                &body,
                summary,
                wishes,
            ),
            None => Ok(body),
        }
    }

    /// Whether a 400 may be cured by leaving out another account's reasoning. Where that cannot be
    /// left out, the fault says so.
    pub fn diagnose(&self, errand: &Errand, account: &AccountId, fault: &mut Fault) -> bool {
        if !matches!(fault.class, Class::BadRequest | Class::Doubtful) {
            return false;
        }
        match self.foreign(errand, account) {
            Foreign::Nothing => false,
            Foreign::Removable(_) => true,
            Foreign::Compaction => {
                let explain = |said: &str| {
                    format!(
                        "the request holds compacted history that account '{account}' did not issue \
                         and may be unable to read; resend the full history. The provider said: {said}"
                    )
                };
                fault.message = explain(&fault.message).into();
                fault.for_caller = fault.for_caller.as_deref().map(|said| explain(said).into());
                false
            }
        }
    }

    fn foreign(&self, errand: &Errand, account: &AccountId) -> Foreign {
        let is_own = |mark| errand.app.conversations.issued_by(mark, account);
        match self
            .body
            .iter()
            .flat_map(|piece| reasoning::marks(piece))
            .all(is_own)
        {
            true => Foreign::Nothing,
            false => reasoning::foreign(&self.json(), is_own),
        }
    }

    fn json(&self) -> Vec<u8> {
        self.body.join(&b"\"\""[..])
    }

    fn replace(&mut self, json: Bytes) {
        if let Ok(scanned) = Scanned::new(json) {
            self.body = scanned.around_model();
        }
    }
}
