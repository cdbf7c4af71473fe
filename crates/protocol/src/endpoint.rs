//! The dialects, and the paths that take a model request in each.

use serde_json::{Value, json};

use crate::summary::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Chat,
    Messages,
    Responses,
    Gemini,
    /// Bedrock's. Only providers speak it.
    Converse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Completions,
    Messages,
    CountTokens,
    Responses,
    InputTokens,
    Compact,
    Embeddings,
    Moderations,
    ImageGenerations,
    ImageEdits,
    ImageVariations,
    Speech,
    Transcriptions,
    Translations,
    GenerateContent,
    CountContent,
    EmbedContent,
    BatchEmbedContents,
    Converse,
    // The rest store something at the provider, and name no model of their own.
    Conversations,
    Files,
    Batches,
    MessageBatches,
    /// Anthropic's files.
    MessageFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Image,
    Speech,
    Transcript,
}

impl Dialect {
    /// The endpoint that generates an answer.
    pub const fn endpoint(self) -> Endpoint {
        match self {
            Self::Chat => Endpoint::Chat,
            Self::Messages => Endpoint::Messages,
            Self::Responses => Endpoint::Responses,
            Self::Gemini => Endpoint::GenerateContent,
            Self::Converse => Endpoint::Converse,
        }
    }
}

impl Endpoint {
    /// Those that callers find below `/v1`. Of two paths that end alike, the longer comes first.
    pub const V1: [Self; 15] = [
        Self::Chat,
        Self::Completions,
        Self::Messages,
        Self::CountTokens,
        Self::Responses,
        Self::InputTokens,
        Self::Compact,
        Self::Embeddings,
        Self::Moderations,
        Self::ImageGenerations,
        Self::ImageEdits,
        Self::ImageVariations,
        Self::Speech,
        Self::Transcriptions,
        Self::Translations,
    ];

    /// Gemini's, which callers find after a model's name.
    pub const GEMINI: [Self; 4] = [
        Self::GenerateContent,
        Self::CountContent,
        Self::EmbedContent,
        Self::BatchEmbedContents,
    ];

    /// The end of its URL, which also names it in blocks and metrics.
    pub const fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Completions => "/completions",
            Self::Messages => "/messages",
            Self::CountTokens => "/messages/count_tokens",
            Self::Responses => "/responses",
            Self::InputTokens => "/responses/input_tokens",
            Self::Compact => "/responses/compact",
            Self::Embeddings => "/embeddings",
            Self::Moderations => "/moderations",
            Self::ImageGenerations => "/images/generations",
            Self::ImageEdits => "/images/edits",
            Self::ImageVariations => "/images/variations",
            Self::Speech => "/audio/speech",
            Self::Transcriptions => "/audio/transcriptions",
            Self::Translations => "/audio/translations",
            Self::GenerateContent => ":generateContent",
            Self::CountContent => ":countTokens",
            Self::EmbedContent => ":embedContent",
            Self::BatchEmbedContents => ":batchEmbedContents",
            Self::Converse => "/converse",
            Self::Conversations => "/conversations",
            Self::Files | Self::MessageFiles => "/files",
            Self::Batches => "/batches",
            Self::MessageBatches => "/messages/batches",
        }
    }

    /// The whole path, as the manual writes it.
    pub fn route(self) -> String {
        let start = match self.dialect() {
            Dialect::Chat | Dialect::Messages | Dialect::Responses => "/v1",
            Dialect::Gemini => "/v1beta/models/{model}",
            Dialect::Converse => "/model/{model}",
        };
        [start, self.path()].concat()
    }

    pub const fn dialect(self) -> Dialect {
        match self {
            Self::Chat | Self::Completions | Self::Embeddings | Self::Moderations => Dialect::Chat,
            Self::ImageGenerations | Self::ImageEdits | Self::ImageVariations => Dialect::Chat,
            Self::Speech | Self::Transcriptions | Self::Translations => Dialect::Chat,
            Self::Messages | Self::CountTokens => Dialect::Messages,
            Self::Responses | Self::InputTokens | Self::Compact => Dialect::Responses,
            Self::GenerateContent | Self::CountContent => Dialect::Gemini,
            Self::EmbedContent | Self::BatchEmbedContents => Dialect::Gemini,
            Self::Converse => Dialect::Converse,
            Self::Conversations | Self::Files | Self::Batches => Dialect::Responses,
            Self::MessageBatches | Self::MessageFiles => Dialect::Messages,
        }
    }

    /// Whether it is its dialect's main endpoint, which Brama can translate.
    pub fn generates(self) -> bool {
        self == self.dialect().endpoint()
    }

    /// Whether a model writes its answer token by token, up to an output limit.
    pub fn writes(self) -> bool {
        self.generates() || self == Self::Completions
    }

    /// Whether a model makes an answer, which it can then also stream.
    pub fn streams(self) -> bool {
        self.writes() || self.medium().is_some()
    }

    /// What it makes, if that is not a model's own text.
    pub const fn medium(self) -> Option<Medium> {
        match self {
            Self::ImageGenerations | Self::ImageEdits | Self::ImageVariations => {
                Some(Medium::Image)
            }
            Self::Speech => Some(Medium::Speech),
            Self::Transcriptions | Self::Translations => Some(Medium::Transcript),
            _ => None,
        }
    }

    /// Whether all that it does is to store something.
    pub const fn stores(self) -> bool {
        self.is_batch() || matches!(self, Self::Conversations | Self::Files | Self::MessageFiles)
    }

    pub const fn is_batch(self) -> bool {
        matches!(self, Self::Batches | Self::MessageBatches)
    }

    /// Whether a request may be a multipart form.
    pub const fn takes_forms(self) -> bool {
        matches!(
            self,
            Self::ImageEdits | Self::ImageVariations | Self::Transcriptions | Self::Translations
        )
    }

    /// Whether it counts a request's tokens, which is free.
    pub const fn counts(self) -> bool {
        matches!(
            self,
            Self::CountTokens | Self::InputTokens | Self::CountContent
        )
    }

    pub const fn embeds(self) -> bool {
        matches!(
            self,
            Self::Embeddings | Self::EmbedContent | Self::BatchEmbedContents
        )
    }

    /// Whether a provider with these endpoints serves it: natively, by translation, or (a count)
    /// by an estimate.
    pub fn is_served_by(self, endpoints: &[Self]) -> bool {
        self.generates() || self.counts() || endpoints.contains(&self)
    }

    /// Whether the endpoint's requests hold a conversation.
    pub fn is_conversation(self) -> bool {
        self.generates() || self.counts() || self == Self::Compact
    }

    /// `gen_ai.operation.name`.
    pub const fn operation(self) -> &'static str {
        match self {
            Self::Chat | Self::Messages | Self::Responses | Self::Converse => "chat",
            Self::GenerateContent => "generate_content",
            Self::CountTokens | Self::InputTokens | Self::CountContent => "count_tokens",
            Self::Completions => "text_completion",
            Self::Compact => "compact",
            Self::Embeddings | Self::EmbedContent | Self::BatchEmbedContents => "embeddings",
            Self::Moderations => "moderations",
            Self::ImageGenerations | Self::ImageEdits | Self::ImageVariations => "image_generation",
            Self::Speech => "speech",
            Self::Transcriptions | Self::Translations => "transcription",
            Self::Conversations | Self::Files | Self::MessageFiles => "store",
            Self::Batches | Self::MessageBatches => "batch",
        }
    }

    /// The field of its answer that holds the count.
    pub const fn count_field(self) -> &'static str {
        match self {
            Self::CountContent => "totalTokens",
            _ => "input_tokens",
        }
    }

    /// Its answer, for a count that no provider gave.
    pub fn estimated_count(self, tokens: u64) -> Value {
        let mut answer = json!({ self.count_field(): tokens, "estimated": true });
        if self == Self::InputTokens {
            answer["object"] = "response.input_tokens".into();
        }
        answer
    }

    /// Whether `usage` has every token count that a call to this endpoint is billed for.
    pub const fn is_measured_by(self, usage: &Usage) -> bool {
        let is_free = self.counts() || matches!(self, Self::Moderations);
        is_free || usage.input.is_some() && (self.embeds() || usage.output.is_some())
    }
}
