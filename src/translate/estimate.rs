//! A token count for a provider that gives none. It errs high: a client that trusts a low one
//! compacts too late.

/// English prose runs near four bytes a token, and code and JSON nearer three.
const BYTES_PER_TWO_TOKENS: usize = 7;
/// About what a full-size image costs, whatever its file's size.
const TOKENS_PER_ATTACHMENT: usize = 1600;
const SHORTEST_ATTACHMENT: usize = 4096;

pub fn tokens(request: &[u8]) -> usize {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\\".contains(byte);
    let is_attachment =
        |text: &&[u8]| text.len() >= SHORTEST_ATTACHMENT && text.iter().all(is_base64);
    let mut previous: &[u8] = b"";
    let (mut attachments, mut bytes) = (0, request.len());
    for piece in request
        .split(|byte| *byte == b'"')
        .filter(|piece| piece.trim_ascii() != b":")
    {
        if previous == b"data" && is_attachment(&piece) {
            attachments += 1;
            bytes -= piece.len();
        }
        previous = piece;
    }
    (bytes * 2).div_ceil(BYTES_PER_TWO_TOKENS) + attachments * TOKENS_PER_ATTACHMENT
}

/// An event carries at least one token, and usually just that inside its envelope.
pub fn event_tokens(data: &str) -> u64 {
    const ENVELOPE_BYTES: usize = 320;
    (1 + data.len().saturating_sub(ENVELOPE_BYTES) * 2 / BYTES_PER_TWO_TOKENS) as u64
}
