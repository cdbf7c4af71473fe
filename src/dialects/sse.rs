//! Server-sent events, split so that each one can be passed on exactly as it came.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event<'a> {
    pub name: &'a str,
    pub data: Cow<'a, str>,
}

impl<'a> Event<'a> {
    /// `None` for a frame with no data, such as a comment.
    pub fn parse(frame: &'a str) -> Option<Self> {
        let mut event = Self::default();
        for line in frame.trim_start_matches('\u{feff}').lines() {
            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "event" => event.name = value,
                "data" if event.data.is_empty() => event.data = value.into(),
                "data" => event.data.to_mut().extend(["\n", value]),
                _ => {}
            }
        }
        (!event.data.is_empty()).then_some(event)
    }
}

pub fn encode(name: Option<&str>, data: &impl std::fmt::Display) -> Bytes {
    match name {
        Some(name) => format!("event: {name}\ndata: {data}\n\n").into(),
        None => format!("data: {data}\n\n").into(),
    }
}

/// Gathers a stream's bytes into whole frames, each with its closing blank line.
#[derive(Default)]
pub struct Frames {
    buffer: BytesMut,
    /// Where the next frame starts; what lies before it is ready to be taken.
    accepted: usize,
    /// The start of the first line not yet known to be whole, and how far it has been searched.
    line: usize,
    searched: usize,
}

impl Frames {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Bytes pushed and not yet taken.
    pub fn held(&self) -> usize {
        self.buffer.len()
    }

    /// The next whole frame. Unless [`Self::accept`] follows, it is never taken.
    pub fn next_frame(&mut self) -> Option<&[u8]> {
        while let Some(length) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            self.searched += length + 1;
            let line = std::mem::replace(&mut self.line, self.searched);
            if matches!(&self.buffer[line..self.searched], b"\n" | b"\r\n") {
                return Some(&self.buffer[self.accepted..self.searched]);
            }
        }
        self.searched = self.buffer.len();
        None
    }

    /// Marks the frame last returned as one to pass on.
    pub fn accept(&mut self) {
        self.accepted = self.searched;
    }

    /// Leaves the frame last returned out.
    pub fn discard(&mut self) {
        self.buffer.copy_within(self.searched.., self.accepted);
        self.buffer
            .truncate(self.buffer.len() - (self.searched - self.accepted));
        (self.line, self.searched) = (self.accepted, self.accepted);
    }

    /// Closes a last frame that the provider left open; false if there is none.
    pub fn close(&mut self) -> bool {
        let open = self.buffer.len() > self.accepted;
        if open {
            self.push(if self.buffer.ends_with(b"\n") {
                b"\n"
            } else {
                b"\n\n"
            });
        }
        open
    }

    /// The accepted frames, as one piece.
    pub fn take(&mut self) -> Bytes {
        let length = std::mem::take(&mut self.accepted);
        self.line -= length;
        self.searched -= length;
        self.buffer.split_to(length).freeze()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const STREAM: &str =
        ": hello\n\nevent: a\r\ndata:{\"é\":\r\ndata: 1}\r\n\r\ndata: [DONE]\n\ndata: cut";

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_split_of_the_bytes_gives_the_same_events(sizes in prop::collection::vec(1..9usize, 80)) {
            let (mut frames, mut rest) = (Frames::default(), STREAM.as_bytes());
            let (mut events, mut passed) = (Vec::new(), Vec::new());
            for size in sizes {
                frames.push(rest.split_off(..size.min(rest.len())).unwrap());
                while let Some(frame) = frames.next_frame() {
                    let event = Event::parse(std::str::from_utf8(frame).unwrap());
                    events.extend(event.map(|event| format!("{}|{}", event.name, event.data)));
                    frames.accept();
                }
                passed.extend(frames.take());
            }
            prop_assert_eq!(events, ["a|{\"é\":\n1}", "|[DONE]"]);
            prop_assert_eq!(passed, STREAM.strip_suffix("data: cut").unwrap().as_bytes());
        }
    }
}
