//! Accounts that take back only the state that they issued themselves.

use crate::support::*;

/// The piece of reasoning that `account` issues.
pub fn reasoning(dialect: Dialect, account: &str) -> Value {
    let blob = format!("blob-of-{account}");
    match dialect {
        Messages => json!({"type": "thinking", "thinking": "Hm.", "signature": blob}),
        _ => json!({"type": "reasoning", "summary": [], "encrypted_content": blob}),
    }
}

/// Makes `account` reason in every answer, and give `refusal` for another account's blob.
pub fn issue(provider: &Provider, dialect: Dialect, account: &'static str, refusal: Reply) {
    provider.decide(account, move |call| {
        let id = format!("id-of-{account}");
        let mut blobs = call.text().split("blob-of-").skip(1);
        if blobs.any(|owner| !owner.starts_with(account)) {
            return refusal.clone();
        }
        let previous = &call.json()["previous_response_id"];
        if previous.as_str().is_some_and(|previous| previous != id) {
            return forgotten();
        }
        let piece = reasoning(dialect, account);
        if call.json()["stream"] == true {
            let events = dialect.opening(&id) + &streamed(dialect, &piece);
            return Reply::stream(events + &dialect.text("Hello") + &dialect.closing());
        }
        let mut answer = dialect.answer(&id, "Hello");
        let pieces = &mut answer[if dialect == Messages {
            "content"
        } else {
            "output"
        }];
        pieces.as_array_mut().unwrap().insert(0, piece);
        Reply::json(200, &answer)
    });
}

fn streamed(dialect: Dialect, piece: &Value) -> String {
    let events = match dialect {
        Messages => vec![
            json!({"type": "content_block_start", "index": 0,
                   "content_block": {"type": "thinking", "thinking": "Hm."}}),
            json!({"type": "content_block_delta", "index": 0,
                   "delta": {"type": "signature_delta", "signature": piece["signature"]}}),
            json!({"type": "content_block_stop", "index": 0}),
        ],
        _ => vec![json!({"type": "response.output_item.done", "output_index": 0, "item": piece})],
    };
    let frame = |data: &Value| {
        format!(
            "event: {}\ndata: {data}\n\n",
            data["type"].as_str().unwrap()
        )
    };
    events.iter().map(frame).collect()
}

pub fn unreadable() -> Reply {
    Reply::error(
        400,
        "invalid_encrypted_content",
        "That item cannot be read here.",
    )
}

pub fn forgotten() -> Reply {
    Reply::error(400, "previous_response_not_found", "No such response.")
}

/// A conversation with one answered turn for each entry, which holds that account's reasoning, or
/// none if it is empty.
pub fn transcript(dialect: Dialect, model: &str, issuers: &[&str]) -> Value {
    let mut turns = vec![json!({"role": "user", "content": "Plan a trip."})];
    for issuer in issuers {
        let thought = (!issuer.is_empty()).then(|| reasoning(dialect, issuer));
        if dialect == Messages {
            let text = json!({"type": "text", "text": "Hello"});
            let content: Vec<_> = thought.into_iter().chain([text]).collect();
            turns.push(json!({"role": "assistant", "content": content}));
        } else {
            turns.extend(thought);
            turns.push(json!({"role": "assistant", "content": "Hello"}));
        }
        turns.push(json!({"role": "user", "content": "Go on."}));
    }
    let mut request = dialect.request(model, "");
    request[dialect.history()] = json!(turns);
    request["made_up"] = json!({"z": 1, "a": [null]});
    request
}
