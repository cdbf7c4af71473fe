//! What providers store: responses, conversations, files and batches. Brama reads the ids that a
//! request names, the requests in a batch, and how far a job has come.

mod batch;
mod document;
mod references;

use brama_actors::Refusal;

pub use self::{
    batch::{BatchRequest, BatchResult, UnreadableResult, unanswered},
    document::{Progress, ids_in_event, item_ids, with_own_results_url},
    references::{Field, Reference, references, references_in_items},
};
use crate::json;

/// One member of a JSON object, as written. It may not appear twice, in any case of its letters.
pub fn member<'a>(object: &'a str, name: &'static str) -> Result<Option<&'a str>, Refusal> {
    let mut found = Vec::new();
    let read = json::members(object, |key, value| {
        if key.eq_ignore_ascii_case(name) && found.len() < 2 {
            found.push(value);
        }
    });
    let problem = match (read, &*found) {
        (Err(error), _) if error.is_data() => "it is not a JSON object".into(),
        // Syntax errors name a position and never quote the text.
        (Err(error), _) if error.line() == 1 => {
            format!("it is not valid JSON (column {})", error.column())
        }
        (Err(error), _) => format!("it is not valid JSON: {error}"),
        (Ok(()), [_, _]) => format!("`{name}` appears more than once"),
        (Ok(()), found) => return Ok(found.first().copied()),
    };
    Err(Refusal::bad_field(name, problem))
}

/// The same for a member that must be there, and be a string.
pub fn text_member(object: &str, name: &'static str) -> Result<String, Refusal> {
    let text = member(object, name)?.and_then(|raw| serde_json::from_str(raw).ok());
    text.ok_or_else(|| Refusal::bad_field(name, format!("`{name}` is required, as a string")))
}
