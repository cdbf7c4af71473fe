//! One request in the log, and what a search asks of it.

use serde::{Deserialize, Serialize};

/// With `Text` as an index into its block's texts, this is a stored format, read by position.
/// A text that does not apply is empty, and none holds a control character.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LogEntry<Text> {
    pub texts: Texts<Text>,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Texts<Text> {
    pub client: Text,
    pub team: Text,
    /// With commas between.
    pub tags: Text,
    pub user: Text,
    pub conversation: Text,
    pub endpoint: Text,
    /// As the caller wrote it.
    pub model: Text,
    pub route: Text,
    pub account: Text,
    pub result: Text,
}

/// Times are in microseconds, and money in billionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub id: [u8; 8],
    /// The log sets it, so that no two of a node's requests share one.
    #[serde(with = "postcard::fixint::le")]
    pub ended_at: i64,
    pub duration: u64,
    pub waited: u64,
    pub first_output: Option<u64>,
    pub is_stream: bool,
    pub attempts: u32,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub is_estimated: bool,
    pub cost: Option<u64>,
    pub plan_value: u64,
}

/// An entry matches if it meets every part.
#[derive(Clone, Default)]
pub struct LogFilter {
    pub id: Option<[u8; 8]>,
    /// `tags` is one tag, and `model` may also be the route.
    pub texts: Texts<Option<String>>,
    /// Results to leave out.
    pub not_results: &'static [&'static str],
    pub since: i64,
    pub before: Option<i64>,
    pub min_duration: u64,
    pub min_first_output: u64,
    pub min_attempts: u32,
    pub min_tokens: u64,
    pub min_cost: u64,
}

impl<Text> Texts<Text> {
    pub fn map<Other>(self, mut convert: impl FnMut(Text) -> Other) -> Texts<Other> {
        Texts {
            client: convert(self.client),
            team: convert(self.team),
            tags: convert(self.tags),
            user: convert(self.user),
            conversation: convert(self.conversation),
            endpoint: convert(self.endpoint),
            model: convert(self.model),
            route: convert(self.route),
            account: convert(self.account),
            result: convert(self.result),
        }
    }
}

impl LogEntry<&str> {
    pub fn owned(&self) -> LogEntry<String> {
        LogEntry {
            texts: self.texts.map(str::to_owned),
            figures: self.figures,
        }
    }
}

impl LogFilter {
    pub fn matches(&self, entry: &LogEntry<&str>) -> bool {
        self.has_figures(&entry.figures) && self.has_texts(&entry.texts)
    }

    fn has_figures(&self, figures: &Figures) -> bool {
        self.id.is_none_or(|id| id == figures.id)
            && figures.ended_at >= self.since
            && self.before.is_none_or(|before| figures.ended_at < before)
            && figures.duration >= self.min_duration
            && figures.first_output.unwrap_or(0) >= self.min_first_output
            && figures.attempts >= self.min_attempts
            && figures.input_tokens.saturating_add(figures.output_tokens) >= self.min_tokens
            && figures.cost.unwrap_or(0) >= self.min_cost
    }

    fn has_texts(&self, texts: &Texts<&str>) -> bool {
        let wanted = &self.texts;
        let is = |wanted: &Option<String>, text: &str| wanted.as_ref().is_none_or(|it| it == text);
        is(&wanted.client, texts.client)
            && is(&wanted.team, texts.team)
            && is(&wanted.user, texts.user)
            && is(&wanted.conversation, texts.conversation)
            && is(&wanted.endpoint, texts.endpoint)
            && is(&wanted.route, texts.route)
            && is(&wanted.account, texts.account)
            && is(&wanted.result, texts.result)
            && (is(&wanted.model, texts.model) || is(&wanted.model, texts.route))
            && (wanted.tags.as_ref()).is_none_or(|tag| texts.tags.split(',').any(|it| it == tag))
            && !self.not_results.contains(&texts.result)
    }

    /// A text that every matching entry has, chosen as likely to be rare.
    pub(super) fn rarest_text(&self) -> Option<&str> {
        let it = &self.texts;
        let all = [
            &it.conversation,
            &it.user,
            &it.tags,
            &it.result,
            &it.client,
            &it.team,
            &it.account,
            &it.route,
            &it.model,
        ];
        all.into_iter().find_map(Option::as_deref)
    }
}

impl From<&crate::Tally> for Figures {
    fn from(tally: &crate::Tally) -> Self {
        Self {
            input_tokens: tally.input_tokens,
            cached_tokens: tally.cached_tokens,
            cache_write_tokens: tally.cache_write_tokens,
            output_tokens: tally.output_tokens,
            is_estimated: tally.unmeasured_calls > 0,
            cost: tally.known_cost(),
            plan_value: tally.plan_value,
            ..Self::default()
        }
    }
}
