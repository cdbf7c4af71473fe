//! How providers of one dialect differ in what they take.

use crate::endpoint::Endpoint;

#[derive(Debug)]
pub struct Quirks {
    /// OpenAI's own API, which accepts the `developer` role, `max_completion_tokens`, `user` and
    /// `prompt_cache_key`.
    pub is_openai: bool,
    /// The provider wants `reasoning_content` back in the history. Others refuse the field.
    pub takes_reasoning: bool,
    pub takes_stream_options: bool,
    /// Set if the provider only streams. Lists the request fields that are removed for it.
    pub streams_only: Option<&'static [&'static str]>,
    /// The provider stores no responses and has no `system` role.
    pub is_stateless: bool,
}

impl Quirks {
    pub const PLAIN: Self = Self {
        is_openai: false,
        takes_reasoning: true,
        takes_stream_options: true,
        streams_only: None,
        is_stateless: false,
    };
    pub const OPENAI: Self = Self {
        is_openai: true,
        takes_reasoning: false,
        ..Self::PLAIN
    };

    pub const fn requires_stream(&self, endpoint: Endpoint) -> bool {
        self.streams_only.is_some() && endpoint.generates()
    }

    pub const fn output_limit(&self) -> &'static str {
        if self.is_openai {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }
    }
}
