//! The neutral form that every dialect reads into and writes from.
//!
//! Text and schemas stay the JSON that they came as, which keeps key order and costs no unescaping.

pub mod answer;
mod narrate;
pub mod read;
pub mod request;
pub mod seal;
mod sequence;
pub mod stops;
pub mod write;

pub use self::{
    narrate::{BINARY_LEFT_OUT, narrate},
    sequence::{Call, Sequence},
};
