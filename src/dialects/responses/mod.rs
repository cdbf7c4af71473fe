//! OpenAI Responses.

mod read_answer;
mod read_request;
pub(super) mod watch;
mod write_answer;
mod write_request;

use crate::translate::Codec;

pub(super) const CODEC: Codec = Codec {
    read_request: read_request::read,
    write_request: write_request::write,
    read_answer: read_answer::whole,
    read_event: read_answer::event,
    write_answer: write_answer::whole,
    write_event: write_answer::event,
};
