//! The gateway, its providers and one request's way through them.

use std::{fmt, sync::LazyLock};

use regex::{Captures, Regex};

use super::*;

/// A caller's dialect, and the provider of another dialect that serves it.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    pub caller: Dialect,
    pub provider: Dialect,
    /// The provider's name, and that of its first account.
    pub name: &'static str,
}

impl Direction {
    pub fn new(caller: Dialect, provider: Dialect) -> Self {
        let name = match provider {
            Chat => "chat",
            Messages => "messages",
            Responses => "responses",
        };
        Self {
            caller,
            provider,
            name,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Dialect::ALL.into_iter().flat_map(Self::from)
    }

    pub fn from(caller: Dialect) -> impl Iterator<Item = Self> {
        let others = Dialect::ALL
            .into_iter()
            .filter(move |other| *other != caller);
        others.map(move |provider| Self::new(caller, provider))
    }

    pub fn to(provider: Dialect) -> impl Iterator<Item = Self> {
        Self::all().filter(move |way| way.provider == provider)
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn route(self) -> String {
        format!("{}/m", self.name)
    }

    /// The provider's second account.
    pub fn spare(self) -> String {
        format!("{}-spare", self.name)
    }

    pub fn request(self) -> Value {
        self.caller.request(&self.route(), "Hi")
    }

    pub fn request_with_reasoning(self) -> Value {
        let fields = match self.caller {
            Chat => json!({"reasoning_effort": "high"}),
            Messages => {
                json!({"max_tokens": 32000, "thinking": {"type": "enabled", "budget_tokens": 20000}})
            }
            Responses => {
                json!({"reasoning": {"effort": "high"}, "include": ["reasoning.encrypted_content"]})
            }
        };
        with(self.request_with_tools(), fields)
    }

    /// A request that offers the tools `weather` and `clock`.
    pub fn request_with_tools(self) -> Value {
        let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
        let tools = ["weather", "clock"].map(|name| self.caller.wire().tool(name, schema.clone()));
        with(self.request(), json!({"tools": tools}))
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}_to_{:?}", self.caller, self.provider).to_lowercase())
    }
}

/// `request` with these top-level fields set.
pub fn with(mut request: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else {
        panic!("{fields} is not an object")
    };
    request.as_object_mut().unwrap().extend(fields);
    request
}

/// The same request as a stream that reports its usage.
pub fn streamed(dialect: Dialect, request: &Value) -> Value {
    let fields = match dialect {
        Chat => json!({"stream": true, "stream_options": {"include_usage": true}}),
        _ => json!({"stream": true}),
    };
    with(request.clone(), fields)
}

pub struct Bench {
    pub provider: Provider,
    pub gateway: Gateway,
}

impl Bench {
    pub async fn start() -> Self {
        Self::start_with(|setup| setup).await
    }

    pub async fn start_with(adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let provider = Provider::start();
        let mut setup = Setup::new();
        for (name, profile) in [
            ("chat", "openai-compatible"),
            ("messages", "anthropic"),
            ("responses", "openai"),
            ("openai", "openai"),
            ("gemini", "gemini"),
            ("codex", "codex"),
            ("chatgpt", "chatgpt"),
        ] {
            let accounts = [name.to_owned(), format!("{name}-spare")];
            let oauth = json!({"token_url": format!("{}/token", provider.url), "client_id": "id"});
            setup = setup
                .provider(name, &provider, profile, &accounts)
                .set(&format!("providers.{name}.oauth"), oauth)
                .set(&format!("providers.{name}.models"), json!(["m"]));
        }
        let setup = setup
            .set("providers.responses.speaks", json!(["responses"]))
            .set("providers.openai.translate_to", "chat");
        Self {
            provider,
            gateway: adjust(setup).start().await,
        }
    }

    /// From now on the provider answers with `turn`, in the manner that it is asked.
    pub fn says(&self, way: Direction, turn: &Turn) {
        let wire = way.provider.wire();
        self.replies(way, &wire.answer(turn), &wire.events(turn, &mut whole));
    }

    pub fn replies(&self, way: Direction, answer: &Value, events: &[Value]) {
        let (answer, stream) = (
            Reply::json(200, answer),
            Reply::stream(way.provider.framed(events)),
        );
        self.provider
            .decide(way.name, move |call| match call.json()["stream"] == true {
                true => stream.clone(),
                false => answer.clone(),
            });
    }

    pub async fn send(&self, caller: Dialect, request: &Value) -> Answer {
        self.gateway
            .post(caller.path())
            .json(request)
            .answer()
            .await
    }

    /// Sends a request that the provider's first account must serve at the first attempt.
    pub async fn trip(&self, way: Direction, request: &Value) -> Trip {
        let answer = self.send(way.caller, request).await;
        answer.served_by(way.name).after_attempts(1);
        let call = self.provider.last_call();
        assert_eq!(call.path, way.provider.path());
        let sent = call.json();
        rules::check(way.provider, &sent);

        let kind = answer.header("content-type").unwrap_or_default();
        let document = if request["stream"] == true {
            assert!(kind.starts_with("text/event-stream"), "{answer:?}");
            way.caller.wire().fold(&answer.body)
        } else {
            assert!(kind.starts_with("application/json"), "{answer:?}");
            answer.json()
        };
        Trip {
            caller: way.caller,
            sent,
            answer,
            document,
        }
    }

    /// The same request, buffered and then streamed.
    pub async fn trips(&self, way: Direction, request: &Value) -> [Trip; 2] {
        let buffered = self.trip(way, request).await;
        [
            buffered,
            self.trip(way, &streamed(way.caller, request)).await,
        ]
    }

    /// A trip on which the provider says hello.
    pub async fn greet(&self, way: Direction, request: &Value) -> Trip {
        self.says(way, &Turn::hello());
        let trip = self.trip(way, request).await;
        assert_eq!(trip.turn().parts, Turn::hello().parts);
        trip
    }
}

#[derive(Debug)]
pub struct Trip {
    caller: Dialect,
    /// The request as the provider received it.
    pub sent: Value,
    pub answer: Answer,
    /// The buffered answer, or the one that the stream folds to.
    pub document: Value,
}

impl Trip {
    pub fn turn(&self) -> Turn {
        self.caller.wire().read(&self.document)
    }

    pub fn dropped(&self) -> &str {
        self.answer.header("x-brama-dropped").unwrap_or_default()
    }

    #[track_caller]
    pub fn names_as_dropped(&self, hint: &str) -> &Self {
        let dropped = self.dropped();
        assert!(
            dropped.contains(hint),
            "`{hint}` is not in `{dropped}`; sent {}",
            self.sent
        );
        self
    }

    /// `text` without what differs between two answers: the request's id, and the present time,
    /// which an answer has if its provider states none.
    pub fn comparable(&self, text: &str) -> String {
        static TIME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"("created(?:_at)?": ?)([0-9]+)"#).unwrap());
        let now = jiff::Timestamp::now().as_second();
        let timeless = TIME.replace_all(text, |found: &Captures<'_>| {
            match now - found[2].parse::<i64>().unwrap() {
                0..600 => format!("{}NOW", &found[1]),
                _ => found[0].to_owned(),
            }
        });
        timeless.replace(self.answer.request_id(), "req_ID")
    }

    /// The request that follows `request` once this answer's tools have run.
    pub fn next(&self, request: &Value) -> Value {
        let mut request = request.clone();
        self.caller.wire().echo(&mut request, &self.document);
        request
    }
}
