//! Makes the request that one account is sent, within the gateway's memory.

use brama_actors::{AccountId, Refusal, Route};
use brama_protocol::{CallerRequest, Exchange, ModelFacts, TranslateError};
use brama_providers::{Asked, Provider};
use jiff::Timestamp;

use super::Walker;
use crate::{admission::BufferPermit, dispatch::hints::Carried};

/// Less than this is not counted, since each thread reads only one request at a time.
const MIN_PARSED_SIZE: usize = 8 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unprepared {
    #[error(transparent)]
    NoRoom(#[from] Refusal),
    #[error(transparent)]
    Untranslatable(#[from] TranslateError),
}

impl Walker<'_> {
    /// The permit is for the copy of the body, if there is one.
    pub(super) async fn prepare(
        &mut self,
        provider: &Provider,
        route: &Route,
        facts: &ModelFacts,
        account: &AccountId,
    ) -> Result<(Box<Exchange>, Carried, Option<BufferPermit>), Unprepared> {
        let admission = &self.dispatcher.admission;
        let request = &self.context.info;
        let body = &self.payload.body;
        let asked = Asked {
            endpoint: request.endpoint,
            stream: request.stream,
            offers_tools: body.offers_tools,
            is_chosen: self.snapshot.config.chooses_model_for(&body.model),
        };
        let to = provider.destination(asked, &route.model, facts);
        let parsed = match body.parsed_size() {
            size @ MIN_PARSED_SIZE.. if Exchange::parses(request.endpoint, &to) => size,
            _ => 0,
        };
        let turn = admission.compute.turn(body.bytes().len() + parsed).await;
        turn.run(|| {
            let parsing = admission.copy_permit(body.size(), parsed)?;
            let expanded = self.recalled.expand(body, account);
            let caller = CallerRequest {
                id: request.id,
                now: Timestamp::now(),
                endpoint: request.endpoint,
                stream: request.stream,
                headers: &self.payload.headers,
                body: expanded.as_ref().unwrap_or(body),
            };
            let mut exchange = Box::new(Exchange::new(&caller, &to)?);
            let carried = self.leave_out_refused(&mut exchange, route, account);
            exchange.keep_stops(&caller, &to)?;
            drop(parsing);
            let permit = admission.copy_permit(body.size(), exchange.copied_size(body))?;
            Ok((exchange, carried, permit))
        })
    }
}
