//! Finds the tool call that a piece of a Chat stream belongs to.
//!
//! OpenAI numbers its calls, and sends each one's id and name once, in its first piece. Other
//! servers leave the number out, give every call the same one, or change it midway. They send ids
//! and names late, again, or anew with each piece. So the arguments decide where a doubt remains:
//! a call whose JSON is still open is being continued.

use std::collections::HashMap;

use crate::neutral::{
    Call, Sequence,
    read::{Fields, TranslateError},
    seal::ReasoningSeal,
    write::Text,
};

struct Piece<'a> {
    index: Option<u32>,
    id: Text<'a>,
    name: Text<'a>,
    arguments: Text<'a>,
}

/// In a whole answer, each entry is a call of its own.
pub fn add(
    mut entry: Fields<'_>,
    is_whole: bool,
    blocks: &mut Sequence,
) -> Result<(), TranslateError> {
    let mut function = entry.object("function")?;
    let arguments = function.take("arguments");
    let arguments = arguments.map(|given| given.text().unwrap_or_else(|_| Text::plain(given.raw)));
    let piece = Piece {
        index: entry.parse("index")?,
        id: entry.text("id")?.unwrap_or_default(),
        name: function.text("name")?.unwrap_or_default(),
        arguments: arguments.unwrap_or_default(),
    };
    let mut google = entry.object("extra_content")?.object("google")?;
    let signature = google.text("thought_signature")?;

    let known = blocks.calls.len();
    let nearest = (!is_whole).then(|| piece.nearest(blocks)).flatten();
    let at = match nearest {
        Some(at) if !piece.starts_another(&blocks.calls[at]) => at,
        _ if piece.id.is_empty() && piece.name.is_empty() && piece.arguments.is_empty() => {
            return Ok(());
        }
        _ => {
            let key = if is_whole {
                0
            } else {
                blocks.calls.len() as u64
            };
            // Its name may have come in the piece before, where it looked like a repeat.
            let earlier = nearest.map(|at| &blocks.calls[at]);
            let earlier = earlier.filter(|call| {
                piece.name.is_empty() && piece.id.is_empty() && call.index == piece.index
            });
            let name = earlier.map_or(&piece.name, |call| &call.name).owned();
            blocks.open_call(key, &piece.id, &name);
            blocks.calls.len() - 1
        }
    };
    blocks.bytes += piece.arguments.len() + piece.name.len();
    let call = &mut blocks.calls[at];
    if let Some(signature) = signature {
        call.seal = Some(ReasoningSeal::Thought(signature.owned()));
    }
    let before = (call.index, call.id.is_empty());
    piece.add_to(call);
    if !is_whole && (at == known || before != (call.index, call.id.is_empty())) {
        for name in names(call.index, &call.id) {
            let last = blocks.named_calls.entry(name).or_default();
            *last = at.max(*last);
        }
    }
    Ok(())
}

/// The ways to find a call with this number and id, the surest first.
fn names<'a>(index: Option<u32>, id: &Text<'a>) -> impl Iterator<Item = (Option<u32>, Text<'a>)> {
    let names = [
        (index, id.clone()),
        (index, Text::default()),
        (None, id.clone()),
    ];
    names
        .into_iter()
        .filter(|(index, id)| index.is_some() || !id.is_empty())
}

impl Piece<'_> {
    /// The call that this piece would continue.
    fn nearest(&self, blocks: &Sequence) -> Option<usize> {
        let named: &HashMap<(_, Text<'_>), _> = &blocks.named_calls;
        let found = names(self.index, &self.id).find_map(|name| named.get(&name).copied());
        found.or(blocks.calls.len().checked_sub(1))
    }

    fn starts_another(&self, call: &Call) -> bool {
        let differs = |own: &Text<'_>, calls: &Text<'_>| {
            !own.is_empty() && !calls.is_empty() && **own != **calls
        };
        let has_other_id = differs(&self.id, &call.id);
        let has_other_name = differs(&self.name, &call.name);
        let has_other_index = self
            .index
            .zip(call.index)
            .is_some_and(|(own, calls)| own != calls);
        let is_named = !self.name.is_empty();
        let opens_object = self.arguments.trim_start().starts_with('{');
        if call.arguments.is_empty() {
            // Only a call that has an id is sent its name in pieces.
            let is_renamed = has_other_name && !self.name.starts_with(&*call.name);
            let is_complete = self.arguments.is_empty() || self.arguments.as_object().is_some();
            return has_other_index && (is_named || has_other_id)
                || has_other_id && is_named && (has_other_name || is_complete)
                || is_renamed && call.id.is_empty();
        }
        if has_other_name || has_other_id && has_other_index {
            return true;
        }
        if !(is_named || has_other_id || opens_object) || !call.is_whole() {
            return has_other_index && is_named && self.id.is_empty();
        }
        let is_same_call = !has_other_index && !has_other_id && (!call.id.is_empty() || !is_named);
        if is_same_call && (self.replaces(call) || call.has_arguments(&self.arguments)) {
            return false;
        }
        opens_object || is_named && (has_other_id || has_other_index)
    }

    /// Some servers open a call with `{}`, and then send its real arguments.
    fn replaces(&self, call: &Call) -> bool {
        *call.arguments == *"{}" && self.arguments.trim_start().starts_with('{')
    }

    fn add_to(self, call: &mut Call) {
        call.index = call.index.or(self.index);
        if call.id.is_empty() {
            call.id = self.id.owned();
        }
        if self.name.starts_with(&*call.name) {
            call.name = self.name.owned();
        } else if !call.is_announced() {
            call.name.push(&self.name);
        }
        if self.replaces(call) {
            call.arguments = self.arguments.owned();
        } else if !call.has_arguments(&self.arguments) {
            call.arguments.push(&self.arguments);
        }
    }
}
