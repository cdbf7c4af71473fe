//! Reads what a job has used from the provider.

use std::sync::Arc;

use axum::http::Method;
use brama_actors::{Class, Fault, Refusal, Route};
use brama_protocol::{
    Endpoint, Expected, Summary, segment,
    stored::{BatchResult, Progress},
};
use brama_store::{CallUsage, Job, Measured, Tally};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use crate::{
    ownership::{Origin, item_of, mark},
    resources::Resources,
    stored::{
        Stored,
        call::{self, Holder},
        forward::relay,
        manifest::endpoint_at,
    },
    tariff::{Counter, Tariff},
};

/// The answers of one job, added up by model.
struct Sums<'a> {
    stored: &'a Stored,
    job: &'a Job,
    holder: &'a Holder<'a>,
    resources: &'a Resources,
    endpoint: Endpoint,
    parts: Vec<Sum<'a>>,
}

struct Sum<'a> {
    route: Route,
    tariff: Tariff,
    estimate: &'a CallUsage,
    measured: Measured,
    tally: Tally,
}

impl Stored {
    /// In the order of its estimates. `None` while it runs.
    pub(super) async fn used_by(&self, job: &Job) -> Result<Option<Vec<CallUsage>>, Refusal> {
        let snapshot = self.registry.snapshot();
        let holder = self.holder(&snapshot, &job.account).await?;
        let kinds = [Endpoint::Batches, Endpoint::MessageBatches];
        let kind = kinds
            .into_iter()
            .find(|it| it.path() == job.kind)
            .unwrap_or(Endpoint::Responses);
        let path = format!("/{}", segment(&job.id));
        let reading = async {
            holder
                .document(holder.ask(Method::GET, kind, &path).await?.body)
                .await
        };
        let document = reading.await.map_err(call::refusal)?;
        let progress = Progress::read(&document)
            .ok_or_else(|| call::refusal(call::unreadable("an object with a status")))?;
        if !progress.is_over() {
            return Ok(None);
        }
        let began = Timestamp::from_millisecond(job.began_at_ms).unwrap_or_default();
        let parts = job.estimates.iter().map(|(model, estimate)| {
            let route = holder.provider.route(model);
            Sum {
                tariff: self.tariff(&snapshot, holder.provider, &job.account, &route, began),
                route,
                estimate,
                measured: Measured::default(),
                tally: Tally::default(),
            }
        });
        let mut sums = Sums {
            stored: self,
            job,
            holder: &holder,
            resources: &snapshot.resources,
            endpoint: endpoint_at(&job.endpoint),
            parts: parts.collect(),
        };
        let results = match (kind, &progress.output_file_id) {
            (Endpoint::MessageBatches, _) => Some((kind, format!("{path}/results"))),
            (Endpoint::Batches, file) => {
                let origin = Origin {
                    owner: &job.owner,
                    endpoint: kind,
                    account: &job.account,
                    model: &"".into(),
                };
                self.note_results(&origin.of(&job.id), &progress).await?;
                file.as_ref()
                    .map(|id| (Endpoint::Files, format!("/{}/content", segment(id))))
            }
            _ => {
                let summary = progress.summary(&document);
                if !progress.has_failed() || summary.usage.input.is_some() {
                    sums.add(&summary);
                }
                if let Some(own) = self.ownership.own(&job.owner, job.mark).await? {
                    for id in summary.item_ids.iter().chain(&summary.container_ids) {
                        self.ownership.record(item_of(&own, mark(id)));
                    }
                }
                None
            }
        };
        if let Some((endpoint, path)) = results {
            let _turn = self.checks.downloads.acquire().await;
            sums.add_lines(endpoint, &path)
                .await
                .map_err(call::refusal)?;
        }
        Ok(Some(sums.parts.into_iter().map(Sum::finish).collect()))
    }
}

impl Sums<'_> {
    async fn add_lines(&mut self, endpoint: Endpoint, path: &str) -> Result<(), Fault> {
        let limits = self.holder.limits;
        let body = StreamReader::new(relay(
            self.holder.ask(Method::GET, endpoint, path).await?.body,
            limits,
        ));
        let mut lines = FramedRead::new(body, LinesCodec::new_with_max_length(limits.max_body));
        let cut = |error| {
            Fault::new(
                Class::Outage,
                format!("the batch's results cannot be read: {error}"),
            )
        };
        while let Some(line) = lines.try_next().await.map_err(cut)? {
            match BatchResult::read(&line, self.endpoint) {
                Ok(BatchResult::Answered(summary)) => {
                    let model = self.add(&summary);
                    self.note_stored(&summary, &model);
                }
                Ok(BatchResult::Unanswered) => {}
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Err(Fault::new(Class::Unreadable, error.to_string())),
            }
        }
        Ok(())
    }

    /// Returns the model that the answer counts for.
    fn add(&mut self, answer: &Summary) -> Arc<str> {
        // An answer may name the dated version of the model that was asked for.
        let answering = answer.model.as_deref().unwrap_or_default();
        let likeness = |part: &&mut Sum<'_>| {
            let asked = &*part.route.model;
            let shared = asked
                .bytes()
                .zip(answering.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            (shared == asked.len(), shared)
        };
        let Some(part) = self.parts.iter_mut().max_by_key(likeness) else {
            return Arc::default();
        };
        let counter = Counter {
            tariff: &part.tariff,
            resources: self.resources,
            provider: self.holder.provider,
            route: &part.route,
            endpoint: self.endpoint,
        };
        let estimate = part.estimate.tally;
        let requests = estimate.requests.max(1);
        let average = Expected {
            input: estimate.input_tokens / requests,
            output: estimate.output_tokens / requests,
            ..Expected::default()
        };
        let (measured, tally) = counter.count(answer, Some(average));
        part.measured.add(measured);
        part.tally.add(tally);

        part.route.model.clone()
    }

    fn note_stored(&self, answer: &Summary, model: &Arc<str>) {
        let origin = Origin {
            owner: &self.job.owner,
            endpoint: self.endpoint,
            account: &self.job.account,
            model,
        };
        let responses = answer
            .id
            .iter()
            .chain(&answer.item_ids)
            .filter(|_| self.endpoint == Endpoint::Responses);
        responses
            .map(|id| origin.of(id))
            .chain(origin.of_tools(answer))
            .for_each(|id| self.stored.ownership.record(id));
    }
}

impl Sum<'_> {
    /// The requests that got no answer have failed.
    fn finish(mut self) -> CallUsage {
        let failures = self
            .estimate
            .tally
            .requests
            .saturating_sub(self.tally.requests);
        let failed = Measured {
            requests: failures,
            failures,
            ..Measured::default()
        };
        self.measured.add(failed);
        self.tally.add(failed.into());
        CallUsage {
            measured: self.measured,
            tally: self.tally,
            ..self.estimate.clone()
        }
    }
}
