//! Turns a provider's stream into what the caller asked for.

use bytes::Bytes;

use crate::{
    codec::Events,
    endpoint::Dialect,
    neutral::{
        Sequence,
        answer::{Answer, ResponseOptions},
        read::{Fields, Node, Path, TranslateError},
    },
    summary::Summary,
};

/// Something other than passing the provider's bytes on.
pub trait Render: Send {
    fn event(&mut self, data: &str, summary: &Summary) -> Result<(), TranslateError>;

    /// The provider's answer is complete.
    fn finish(&mut self, summary: &Summary) -> Result<(), TranslateError>;

    /// What is ready for the caller. For one that does not stream, it is all at the end.
    fn take(&mut self) -> Bytes;

    /// The events written so far.
    fn count(&self) -> u64;
}

/// Reads events' data. A garbled event may have held output, so nothing may follow it; as the last
/// one it is only what a cut left behind.
#[derive(Default)]
pub struct EventReader {
    garbled: bool,
}

impl EventReader {
    /// `None` for data that is no object, such as `[DONE]`.
    pub fn read<'a>(&mut self, data: &'a str) -> Result<Option<Fields<'a>>, TranslateError> {
        if self.garbled {
            return Err(Path::default().error("holds an event that is not JSON"));
        }
        let fields = Node::root(data.as_bytes())?.fields().ok();
        self.garbled = fields.is_none() && data.starts_with('{');
        Ok(fields)
    }
}

pub struct Translation {
    from: Dialect,
    to: Dialect,
    streams: bool,
    response_options: ResponseOptions,
    /// The whole answer is kept, because Responses repeats it at the end.
    most_bytes: usize,
    reader: EventReader,
    blocks: Sequence,
    answer: Answer,
    out: Events,
}

impl Translation {
    pub fn new(
        from: Dialect,
        to: Dialect,
        streams: bool,
        response_options: ResponseOptions,
        most_bytes: usize,
    ) -> Self {
        let (reader, blocks, answer, out) = Default::default();
        Self {
            from,
            to,
            streams,
            response_options,
            most_bytes,
            reader,
            blocks,
            answer,
            out,
        }
    }

    fn write(&mut self, summary: &Summary) {
        for event in self.blocks.take() {
            self.answer.absorb(&event, summary, &self.response_options);
            if self.streams {
                self.to.codec().write_event(
                    &event,
                    &self.answer,
                    &self.response_options,
                    &mut self.out,
                );
            }
        }
    }
}

impl Render for Translation {
    fn event(&mut self, data: &str, summary: &Summary) -> Result<(), TranslateError> {
        let Some(fields) = self.reader.read(data)? else {
            return Ok(());
        };
        self.from.codec().read_event(fields, &mut self.blocks)?;
        if self.blocks.bytes > self.most_bytes {
            return Err(Path::default().error("is larger than limits.max_body"));
        }
        self.write(summary);
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> Result<(), TranslateError> {
        self.blocks.finish();
        self.write(summary);
        if !self.streams {
            self.out.bytes = self
                .to
                .codec()
                .write_answer(&self.answer, &self.response_options)?
                .to_string()
                .into();
        }
        Ok(())
    }

    fn take(&mut self) -> Bytes {
        std::mem::take(&mut self.out.bytes).into()
    }

    fn count(&self) -> u64 {
        self.out.count
    }
}
