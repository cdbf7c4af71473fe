//! Assembles a buffered Responses answer from the stream of a provider that only streams.

use bytes::Bytes;

use super::{Render, stream::EventReader};
use crate::{
    neutral::{
        read::{Path, TranslateError},
        write::{Json, object},
    },
    summary::Summary,
};

pub struct StreamCollector {
    reader: EventReader,
    items: Vec<String>,
    bytes_left: usize,
    whole: Bytes,
}

impl StreamCollector {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            reader: EventReader::default(),
            items: Vec::new(),
            bytes_left: max_bytes,
            whole: Bytes::new(),
        }
    }
}

impl Render for StreamCollector {
    fn event(&mut self, data: &str, _: &Summary) -> Result<(), TranslateError> {
        let Some(mut event) = self.reader.read(data)? else {
            return Ok(());
        };
        match event.keyword("type") {
            "response.output_item.done" => {
                let left = self.bytes_left.checked_sub(data.len());
                self.bytes_left =
                    left.ok_or_else(|| Path::default().error("is larger than limits.max_body"))?;
                self.items.push(event.required("item")?.raw.to_owned());
            }
            "response.completed" | "response.incomplete" => {
                let mut response = event.object("response")?;
                // The last event may lack the output that the earlier ones carried.
                let stated = response
                    .take("output")
                    .filter(|output| output.items().is_ok_and(|items| !items.is_empty()));
                let gathered = || {
                    self.items
                        .iter()
                        .map(|item| Json::Raw(item.into()))
                        .collect::<Vec<_>>()
                        .into()
                };
                self.whole = response
                    .into_json()
                    .and(object! { "output": stated.map_or_else(gathered, Json::from) })
                    .to_bytes();
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, _: &Summary) -> Result<(), TranslateError> {
        Ok(())
    }

    fn take(&mut self) -> Bytes {
        std::mem::take(&mut self.whole)
    }

    fn count(&self) -> u64 {
        0
    }
}
