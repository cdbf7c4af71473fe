//! Ends an answer at the caller's stop sequences, for a provider that was not sent them all.

use super::{
    answer::{AnswerEvent, BlockKind},
    write::Text,
};

/// Far more, and far longer, than any provider takes.
const MAX_STOPS: usize = 64;
const MAX_STOP_BYTES: usize = 1024;

#[derive(Default)]
pub struct StopFilter {
    stops: Vec<String>,
    is_in_text: bool,
    /// The end of the text so far, which may be the start of a stop.
    held: String,
    /// Nothing after it is passed on.
    pub met: Option<String>,
}

/// A request's stop sequences, as [`StopFilter::new`] takes them.
pub fn decode(stops: &[Text<'_>]) -> Vec<String> {
    let decoded = stops.iter().filter_map(Text::decoded);
    let usable = decoded.filter(|stop| (1..=MAX_STOP_BYTES).contains(&stop.len()));
    usable.take(MAX_STOPS).collect()
}

impl StopFilter {
    pub fn new(stops: Vec<String>) -> Self {
        Self {
            stops,
            ..Self::default()
        }
    }

    pub fn apply(&mut self, events: Vec<AnswerEvent>) -> Vec<AnswerEvent> {
        if self.stops.is_empty() {
            return events;
        }
        let mut passed = Vec::new();
        for event in events {
            let text = match &event {
                AnswerEvent::End(_) => None,
                _ if self.met.is_some() => continue,
                AnswerEvent::Open(kind) => {
                    self.is_in_text = *kind == BlockKind::Text;
                    None
                }
                AnswerEvent::Delta(text) if self.is_in_text => text.decoded(),
                _ => None,
            };
            match text {
                Some(text) => self.read(&text, &mut passed),
                None => {
                    self.release(self.held.len(), &mut passed);
                    passed.push(event);
                }
            }
        }
        passed
    }

    fn read(&mut self, text: &str, passed: &mut Vec<AnswerEvent>) {
        self.held += text;
        let found = |stop: &String| Some((self.held.find(&**stop)?, stop.clone()));
        let first = self
            .stops
            .iter()
            .filter_map(found)
            .min_by_key(|(at, stop)| at + stop.len());
        if let Some((at, stop)) = first {
            self.release(at, passed);
            self.held.clear();
            self.met = Some(stop);
            return passed.push(AnswerEvent::Close(None));
        }
        let may_begin_stop = |at: &usize| {
            let rest = self.held.get(*at..);
            rest.is_some_and(|rest| self.stops.iter().any(|stop| stop.starts_with(rest)))
        };
        let end = self.held.len();
        let safe = (end.saturating_sub(MAX_STOP_BYTES)..end).find(may_begin_stop);
        self.release(safe.unwrap_or(end), passed);
    }

    fn release(&mut self, bytes: usize, passed: &mut Vec<AnswerEvent>) {
        if bytes > 0 {
            passed.push(AnswerEvent::Delta(Text::plain(
                self.held.drain(..bytes).as_str(),
            )));
        }
    }
}
