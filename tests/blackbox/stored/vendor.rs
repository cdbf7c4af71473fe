//! OpenAI and Anthropic as far as they store things. The rules and shapes are those of their SDKs' types
//! and docstrings: each account sees only its own, and a batch's models must exist.

use std::sync::{Arc, Mutex};

use axum::http::Method;
use bytes::Bytes;

use crate::support::*;

#[derive(Clone)]
pub struct Vendor {
    pub provider: Provider,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    things: Vec<Thing>,
    made: usize,
    /// By account, the answer to its next call.
    queued: Vec<(String, Reply)>,
}

struct Thing {
    account: String,
    /// The path that lists it.
    path: &'static str,
    document: Value,
    content: Bytes,
}

const PATHS: [&str; 5] = [
    "/v1/responses",
    "/v1/conversations",
    "/v1/files",
    "/v1/batches",
    "/v1/messages/batches",
];
/// Far below the vendors', so that a list has several pages.
const PAGE: usize = 3;

impl Vendor {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let provider = Provider::serving(move |call| {
            shared
                .lock()
                .unwrap()
                .answer(call)
                .unwrap_or_else(|refusal| *refusal)
        });
        Self { provider, state }
    }

    pub fn once(&self, account: &str, reply: Reply) {
        self.state
            .lock()
            .unwrap()
            .queued
            .push((account.into(), reply));
    }

    pub fn content(&self, id: &str) -> Bytes {
        let state = self.state.lock().unwrap();
        state
            .things
            .iter()
            .find(|it| it.document["id"] == id)
            .unwrap()
            .content
            .clone()
    }

    pub fn posts(&self) -> Vec<Arc<Call>> {
        let calls = self.provider.calls().into_iter();
        calls.filter(|call| call.method == Method::POST).collect()
    }

    /// Each request uses 1,000 input and 40 output tokens, but one whose `custom_id` is `bad` fails.
    pub fn finish(&self, id: &str) {
        let state = &mut *self.state.lock().unwrap();
        let at = state
            .things
            .iter()
            .position(|it| it.document["id"] == id)
            .unwrap();
        let Thing {
            account,
            path,
            content,
            ..
        } = &state.things[at];
        let (account, content) = (account.clone(), content.clone());
        let lines = |requests: Vec<Value>, result: &dyn Fn(&Value) -> Value| {
            let results = requests
                .iter()
                .map(|request| format!("{}\n", result(request)));
            Bytes::from(results.collect::<String>())
        };
        let change = match *path {
            "/v1/responses" => Responses.answer(id, "Done"),
            "/v1/batches" => {
                let output = lines(requests_in(&content), &|request| {
                    let (status, body) = match request["custom_id"] == "bad" {
                        true => (400, json!({"error": {"message": "No."}})),
                        false => (200, Chat.answer("chatcmpl-1", "Done")),
                    };
                    json!({"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}, "error": null})
                });
                let file = state.add(
                    &account,
                    "/v1/files",
                    json!({"purpose": "batch_output"}),
                    output,
                );
                json!({"status": "completed", "output_file_id": file["id"]})
            }
            _ => {
                let batch: Value = serde_json::from_slice(&content).unwrap();
                state.things[at].content =
                    lines(batch["requests"].as_array().unwrap().clone(), &|request| {
                        let mut message = Messages.answer("msg_1", "Done");
                        message["model"] =
                            format!("{}-20260101", request["params"]["model"].as_str().unwrap())
                                .into();
                        let result = match request["custom_id"] == "bad" {
                            true => json!({"type": "errored", "error": {"type": "error"}}),
                            false => json!({"type": "succeeded", "message": message}),
                        };
                        json!({"custom_id": request["custom_id"], "result": result})
                    });
                json!({"processing_status": "ended", "results_url": format!("https://api.example.com/v1/messages/batches/{id}/results")})
            }
        };
        state.things[at]
            .document
            .as_object_mut()
            .unwrap()
            .extend(change.as_object().unwrap().clone());
    }
}

type Answered = Result<Reply, Box<Reply>>;

impl State {
    fn answer(&mut self, call: &Call) -> Answered {
        let is_check = call.path == "/v1/models";
        if let Some(at) = self
            .queued
            .iter()
            .position(|(account, _)| *account == call.account && !is_check)
        {
            return Ok(self.queued.remove(at).1);
        }
        let Some((path, rest)) = PATHS
            .into_iter()
            .find_map(|path| Some((path, call.path.strip_prefix(path)?)))
        else {
            return Ok(call.served());
        };
        let steps = Vec::from_iter(rest.split('/').skip(1));
        let document = match (call.method.as_str(), &*steps) {
            ("POST", []) => return self.create(path, call),
            ("GET", []) => self.list(path, call),
            ("GET", [id, "content" | "results"]) => {
                let content = self.find(call, id)?.content.clone();
                return Ok(Reply::status(200)
                    .header("content-type", "application/octet-stream")
                    .send(content));
            }
            ("DELETE", [id]) => {
                self.find(call, id)?;
                self.things.retain(|it| it.document["id"] != *id);
                json!({"id": id, "deleted": true})
            }
            ("POST", [id, "cancel"]) => {
                let document = &mut self.find(call, id)?.document;
                document["status"] = "cancelled".into();
                document.clone()
            }
            (_, [id, ..]) => self.find(call, id)?.document.clone(),
            _ => panic!("{call:?}"),
        };
        Ok(Reply::json(200, &document))
    }

    fn create(&mut self, path: &'static str, call: &Call) -> Answered {
        let request = call.json();
        for id in [&request["previous_response_id"], &request["conversation"]]
            .into_iter()
            .filter_map(Value::as_str)
            .chain(file_ids(&request))
        {
            self.find(call, id)?;
        }
        let (document, content) = match path {
            "/v1/files" => {
                let parts = call.parts();
                let part = |name| parts.iter().find(|it| it.name == name);
                let purpose = part("purpose").map(|it| String::from_utf8_lossy(&it.content));
                if purpose.is_none() == call.header("anthropic-version").is_none() {
                    return Ok(Reply::bad_request(
                        "OpenAI needs a purpose, and Anthropic takes none.",
                    ));
                }
                let file = part("file").unwrap();
                (
                    json!({"purpose": purpose, "filename": file.file_name}),
                    file.content.clone(),
                )
            }
            "/v1/batches" => {
                let content = self
                    .find(call, request["input_file_id"].as_str().unwrap())?
                    .content
                    .clone();
                ensure_models(requests_in(&content).iter().map(|it| &it["body"]))?;
                (
                    json!({"status": "in_progress", "output_file_id": null}),
                    content,
                )
            }
            "/v1/messages/batches" => {
                ensure_models(
                    request["requests"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|it| &it["params"]),
                )?;
                (
                    json!({"processing_status": "in_progress", "results_url": null}),
                    call.body.clone(),
                )
            }
            "/v1/responses" if request["background"] == true => (
                json!({"status": "queued", "output": [], "usage": null}),
                Bytes::new(),
            ),
            "/v1/responses" => {
                let mut response = Responses.answer("", "Hello");
                response["output"][0]["id"] = format!("msg_{}", self.made).into();
                (response, Bytes::new())
            }
            _ => (json!({}), Bytes::new()),
        };
        let document = self.add(&call.account, path, document, content);
        Ok(match request["stream"] == true {
            true => Reply::stream(format!(
                "data: {}\n\n",
                json!({"type": "response.created", "response": document})
            ))
            .stall(),
            false => Reply::json(200, &document),
        })
    }

    fn add(
        &mut self,
        account: &str,
        path: &'static str,
        mut document: Value,
        content: Bytes,
    ) -> Value {
        self.made += 1;
        document["id"] = format!("thing-{}", self.made).into();
        self.things.push(Thing {
            account: account.into(),
            path,
            document: document.clone(),
            content,
        });
        document
    }

    fn list(&self, path: &str, call: &Call) -> Value {
        let parameter = |name| {
            url::form_urlencoded::parse(call.query.as_bytes())
                .find(|it| it.0 == name)
                .map(|it| it.1)
        };
        let is_anthropic = call.header("anthropic-version").is_some();
        let has_page_cursors = is_anthropic && path == "/v1/files";
        let cursor = parameter(if has_page_cursors {
            "page"
        } else if is_anthropic {
            "after_id"
        } else {
            "after"
        });
        let own = self
            .things
            .iter()
            .rev()
            .filter(|it| it.account == call.account && it.path == path);
        let own = own
            .map(|it| &it.document)
            .filter(|it| parameter("purpose").is_none_or(|purpose| it["purpose"] == *purpose));
        let rest = Vec::from_iter(
            own.skip_while(|it| cursor.as_ref().is_some_and(|id| it["id"] != **id))
                .skip(cursor.iter().len()),
        );
        let data = &rest[..rest.len().min(PAGE)];
        match has_page_cursors {
            true => {
                json!({"data": data, "next_page": (rest.len() > PAGE).then(|| &data[PAGE - 1]["id"])})
            }
            false => json!({"data": data, "has_more": rest.len() > PAGE}),
        }
    }

    fn find(&mut self, call: &Call, id: &str) -> Result<&mut Thing, Box<Reply>> {
        let found = self
            .things
            .iter_mut()
            .find(|it| it.account == call.account && it.document["id"] == id);
        found.ok_or_else(|| {
            Reply::error(
                404,
                "invalid_request_error",
                &format!("No such object: {id}"),
            )
            .into()
        })
    }
}

fn requests_in(file: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(file)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

fn ensure_models<'a>(mut requests: impl Iterator<Item = &'a Value>) -> Result<(), Box<Reply>> {
    let is_known = |request: &Value| ["m", "m-large"].iter().any(|it| request["model"] == *it);
    requests
        .all(is_known)
        .then_some(())
        .ok_or_else(|| Reply::unknown_model().into())
}

fn file_ids(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(file_ids).collect(),
        Value::Object(members) => members
            .values()
            .flat_map(file_ids)
            .chain(value["file_id"].as_str())
            .collect(),
        _ => Vec::new(),
    }
}
