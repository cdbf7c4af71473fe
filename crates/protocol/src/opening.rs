//! Identifies a conversation by its opening: the messages before the model's first turn.

use crate::{ScannedRequest, json::Scanner, stable_hash};

#[derive(Default)]
pub struct Opening {
    /// Covers only the text, because clients move their cache markers from turn to turn.
    pub hash: u64,
    pub is_answered: bool,
}

impl Opening {
    /// `None` for a request with no turns.
    pub fn of(request: &ScannedRequest) -> Option<Self> {
        let turns = request.turns()?;
        let mut opening = Self::default();
        if turns.starts_with(b"\"") {
            opening.add(turns);
        }
        for turn in items(request, turns) {
            let [role, content, parts] = members(request, turn, ["role", "content", "parts"]);
            // Only Gemini has `parts`, and there a turn with no role is the user's.
            let role = role.or(parts.map(|_| &br#""user""#[..]));
            if !matches!(
                role,
                Some(br#""system""# | br#""developer""# | br#""user""#)
            ) {
                opening.is_answered = true;
                break;
            }
            match content.or(parts) {
                Some(parts @ [b'[', ..]) => items(request, parts)
                    .flat_map(|part| members(request, part, ["text"]))
                    .flatten()
                    .for_each(|text| opening.add(text)),
                Some(text) => opening.add(text),
                None => {}
            }
        }
        Some(opening)
    }

    fn add(&mut self, text: &[u8]) {
        self.hash = stable_hash(&[&self.hash.to_le_bytes(), text]);
    }
}

fn items<'a>(request: &'a ScannedRequest, array: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    Scanner::again(array, &request.outline.long_strings)
        .items()
        .into_iter()
        .flatten()
        .map(|item| &array[item])
}

/// The values under these names that are not null.
fn members<'a, const N: usize>(
    request: &ScannedRequest,
    object: &'a [u8],
    names: [&str; N],
) -> [Option<&'a [u8]>; N] {
    let mut found = [None; N];
    Scanner::again(object, &request.outline.long_strings).members(|key, value| {
        let key = &object[key.start + 1..key.end - 1];
        if let Some(at) = names.iter().position(|name| name.as_bytes() == key) {
            found[at] = Some(&object[value]).filter(|value| value != b"null");
        }
        Some(())
    });
    found
}
