//! One folder for each dialect. None of them knows another: each reads into, and writes from, the
//! neutral form.

mod chat;
mod messages;
mod responses;

use crate::{codec::Codec, endpoint::Dialect};

impl Dialect {
    pub const fn codec(self) -> &'static dyn Codec {
        match self {
            Self::Chat => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Responses => &responses::Responses,
        }
    }
}
