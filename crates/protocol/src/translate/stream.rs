//! Turns a provider's stream into what the caller asked for.

use bytes::Bytes;

use crate::{
    codec::Events,
    endpoint::Dialect,
    neutral::{
        Sequence,
        answer::{Answer, AnswerEvent, ResponseOptions},
        read::{Fields, Node, Path, TranslateError},
        stops::StopFilter,
    },
    summary::Summary,
};

/// Rewrites a provider's stream for the caller, when its bytes cannot be passed through.
pub trait Render: Send {
    fn event(&mut self, data: &str, summary: &Summary) -> Result<(), TranslateError>;

    /// The provider's answer is complete.
    fn finish(&mut self, summary: &Summary) -> Result<(), TranslateError>;

    /// The bytes that are ready for the caller. A non-streaming caller gets them all at the end.
    fn take(&mut self) -> Bytes;

    /// The events written so far.
    fn count(&self) -> u64;
}

/// Parses events' data. A malformed event may have held output, so any event after it is an error.
/// A malformed last event is tolerated: it is only the remains of a cut stream.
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
    max_bytes: usize,
    reader: EventReader,
    blocks: Sequence,
    stops: StopFilter,
    answer: Answer,
    out: Events,
}

impl Translation {
    pub fn new(
        from: Dialect,
        to: Dialect,
        streams: bool,
        response_options: ResponseOptions,
        max_bytes: usize,
    ) -> Self {
        let mut blocks = Sequence::new(&response_options.request_id);
        blocks.ends_with_output = to.caller_codec().translator().ends_with_output;
        Self {
            from,
            to,
            streams,
            blocks,
            stops: StopFilter::new(response_options.stops.clone()),
            response_options,
            max_bytes,
            reader: EventReader::default(),
            answer: Answer::default(),
            out: Events::default(),
        }
    }

    /// Reads a provider's answer that came in one piece.
    pub fn whole(&mut self, answer: Fields<'_>) -> Result<(), TranslateError> {
        (self.from.codec().translator().read_answer)(answer, &mut self.blocks)
    }

    pub const fn has_met_stop(&self) -> bool {
        self.stops.met.is_some()
    }

    fn write(&mut self, summary: &Summary) {
        for mut event in self.stops.apply(self.blocks.take()) {
            if let AnswerEvent::End(stop) = &mut event
                && let Some(met) = &self.stops.met
            {
                *stop = self.answer.end_at(met);
            }
            self.response_options.restore_name(&mut event);
            self.answer.apply(&event, summary, &self.response_options);
            if self.streams {
                (self.to.caller_codec().translator().write_event)(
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
        (self.from.codec().translator().read_event)(fields, &mut self.blocks)?;
        if self.blocks.bytes > self.max_bytes {
            return Err(Path::default().error("is larger than limits.max_body"));
        }
        self.write(summary);
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> Result<(), TranslateError> {
        let writer = self.to.caller_codec().translator();
        let is_measured = summary.usage.output.is_some();
        self.answer.stop_sequence = self.blocks.stop_sequence.take();
        // Set early, because it decides how the last blocks close.
        self.answer.stop = self
            .blocks
            .finish(is_measured, writer.needs_object_arguments)?;
        self.write(summary);
        if !self.streams {
            let answer = (writer.write_answer)(&self.answer, &self.response_options);
            self.out.bytes = answer.to_string().into();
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
