//! One folder for each dialect. None of them knows another: each reads into, and writes from, the
//! neutral form.

mod chat;
mod converse;
mod gemini;
mod messages;
mod responses;

use crate::{
    codec::{CallerCodec, Codec},
    endpoint::{Dialect, Endpoint, Medium},
};

impl Dialect {
    pub const fn codec(self) -> &'static dyn Codec {
        match self {
            Self::Chat => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Responses => &responses::Responses,
            Self::Gemini => &gemini::Gemini,
            Self::Converse => &converse::Converse,
        }
    }

    pub const fn caller_codec(self) -> &'static dyn CallerCodec {
        match self {
            // No route takes Converse, so it has no callers.
            Self::Chat | Self::Converse => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Responses => &responses::Responses,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

impl Endpoint {
    pub const fn codec(self) -> &'static dyn Codec {
        match self.medium() {
            Some(Medium::Image) => &Medium::Image,
            Some(Medium::Speech) => &Medium::Speech,
            Some(Medium::Transcript) => &Medium::Transcript,
            None => self.dialect().codec(),
        }
    }
}
