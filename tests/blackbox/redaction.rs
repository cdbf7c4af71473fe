//! No secret, prompt or raw payload reaches a caller, a log, a span, a report or the ledger.

use std::fs;

use reqwest::Method;

use crate::support::*;

const PROMPT: &str = "The launch codes are kept under the third flowerpot on the left.";
const PROMPT_MARK: &str = "flowerpot";

/// A gateway that records all it can, and everything that it showed to anyone.
struct Watched {
    gateway: Gateway,
    collector: Collector,
    answers: String,
}

impl Watched {
    async fn start(provider: &Provider, accounts: &[&str]) -> Self {
        Self::over(Setup::pool(provider, "openai", accounts)).await
    }

    async fn over(setup: Setup) -> Self {
        let collector = Collector::start();
        let setup = setup.traced(&collector);
        let gateway = setup.env("BRAMA_LOG", "trace").start().await;
        Self {
            gateway,
            collector,
            answers: String::new(),
        }
    }

    async fn send(&mut self, request: reqwest::RequestBuilder) -> Answer {
        let answer = request.answer().await;
        self.answers += &format!("{answer:?}\n");
        answer
    }

    async fn prompt(&mut self, prompt: &str) -> Answer {
        self.send(self.gateway.prompt(Chat, "main/m", prompt)).await
    }

    async fn assert_nowhere(mut self, needles: &[&str]) {
        self.send(self.gateway.admin(Method::GET, "/v1/subscription-pool"))
            .await;
        self.send(self.gateway.anonymous(Method::GET, "/readyz"))
            .await;
        self.gateway.stop().await;
        assert!(!self.collector.spans().is_empty());

        let state = fs::read_dir(self.gateway.setup.path("state")).unwrap();
        let state: Vec<u8> = state
            .flat_map(|file| fs::read(file.unwrap().path()).unwrap())
            .collect();
        for (place, text) in [
            ("an answer", self.answers),
            ("the log", self.gateway.stderr()),
            ("the banner", self.gateway.stdout()),
            ("a span", self.collector.dump()),
            (
                "the state folder",
                String::from_utf8_lossy(&state).into_owned(),
            ),
        ] {
            needles
                .iter()
                .for_each(|needle| assert_absent(needle, place, &text));
        }
    }
}

#[tokio::test]
async fn a_key_that_the_provider_repeats_is_cut_out_whole_or_masked() {
    let provider = Provider::start();
    let mut watched = Watched::start(&provider, &["a"]).await;
    let key = secret("a");

    provider.once(
        "a",
        Reply::error(404, "unknown_url", &format!("No /v1?key={key} here.")),
    );
    // The first is taken for a closed connection, and is repeated.
    provider.once("a", Reply::hang_up());
    provider.once("a", Reply::hang_up());
    provider.once(
        "a",
        Reply::error(500, "api_error", "Key sk-a-Zq7H********wXyZ broke us."),
    );
    provider.once(
        "a",
        Reply::error(403, "permission_error", "Key ****wXyZ may not."),
    );
    provider.once(
        "a",
        Reply::error(401, "invalid_api_key", &format!("Incorrect key: {key}.")),
    );
    watched.prompt("Hi").await;
    watched.prompt("Hi").await.refused("dependency_unavailable");
    watched
        .prompt("Hi")
        .await
        .refused("dependency_unavailable")
        .says("broke us.");
    watched
        .prompt("Hi")
        .await
        .refused("provider_failure")
        .says("may not.");
    watched
        .prompt("Hi")
        .await
        .refused("subscription_reauthorization_required");

    let report = watched.gateway.report().await;
    assert!(
        report.account("a")["credential"]["cause"]
            .to_string()
            .contains("Incorrect key: ")
    );
    watched.assert_nowhere(&["Zq7H", "wXyZ"]).await;
}

#[tokio::test]
async fn a_key_in_a_providers_address_is_not_shown_with_the_error() {
    let (provider, closed) = (Provider::start(), ClosedPort::new());
    let failures = [Reply::status(404), Reply::hang_up(), Reply::bad_key()];
    (failures.into_iter()).for_each(|reply| provider.once("a", reply));
    for url in [&provider.url, &closed.url] {
        let address = format!("{url}/v1?key={}", secret("address"));
        let setup = Setup::pool(&provider, "openai", &["a"]);
        let mut watched = Watched::over(setup.set("providers.main.base_url", address)).await;
        watched.send(watched.gateway.get("/v1/models")).await;
        for _ in 0..3 {
            assert_ne!(watched.prompt("Hi").await.status, 200);
        }
        watched.assert_nowhere(&[SECRET_MARK]).await;
    }
    assert!(provider.last_call().query.contains(SECRET_MARK));
}

#[tokio::test]
async fn a_rotated_request_leaves_no_key_prompt_or_answer_behind() {
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    provider.once(
        "b",
        Reply::json(200, &Chat.answer("id", "They are under the doormat.")),
    );
    let watched = Watched::start(&provider, &["a", "b"]).await;

    let request = watched
        .gateway
        .post(&format!("{}?key={}", Chat.path(), secret(CLIENT)));
    request
        .json(&Chat.request("main/m", PROMPT))
        .answer()
        .await
        .served_by("b")
        .after_attempts(2);
    let call = watched.collector.span("chat m", 1).await;
    watched.collector.trace(&call.trace, 2).await;
    watched
        .assert_nowhere(&[SECRET_MARK, PROMPT_MARK, "doormat"])
        .await;
}

#[tokio::test]
async fn a_mistyped_key_or_an_unreadable_body_is_neither_logged_nor_echoed() {
    let mut watched = Watched::start(&Provider::start(), &["a"]).await;

    for (method, path) in [
        (Method::POST, Chat.path()),
        (Method::GET, "/v1/subscription-pool"),
    ] {
        let request = watched
            .gateway
            .anonymous(method, path)
            .bearer_auth(secret("cleint"));
        watched.send(request).await.refused("unauthenticated");
    }
    for body in [
        json!(PROMPT),
        json!({"model": "main/m", "stream": PROMPT}),
        json!({"model": [PROMPT]}),
    ] {
        let request = watched.gateway.post(Chat.path()).json(&body);
        watched.send(request).await.refused("invalid_request");
    }
    watched.assert_nowhere(&[SECRET_MARK, PROMPT_MARK]).await;
}

#[tokio::test]
async fn a_prompt_that_the_provider_repeats_is_cut_out_of_the_stored_reason() {
    let provider = Provider::start();
    let mut watched = Watched::start(&provider, &["a"]).await;

    // In the request this text is escaped; in the provider's message it is not.
    let quoted = "Say \"flowerpot\"\nthen \"zażółć\"\nthen \"stop\"\nthen \"go\".";
    for (prompt, status, code) in [
        (quoted, 400, "invalid_request"),
        (PROMPT, 429, "provider_rate_limited"),
    ] {
        let reply = Reply::error(status, "refused", &format!("Cannot take <{prompt}> today."));
        provider.once("a", reply.header("retry-after", 600));
        watched
            .prompt(prompt)
            .await
            .refused(code)
            .says("Cannot take <")
            .says("> today.");
    }
    watched
        .prompt("Another caller")
        .await
        .refused("subscription_unavailable");
    watched.assert_nowhere(&[PROMPT_MARK]).await;
}

#[tokio::test]
async fn an_error_event_after_output_is_redacted_too() {
    let provider = Provider::start();
    let error = Chat.error_event(
        "server_error",
        &format!("{} choked on {PROMPT}", secret("a")),
    );
    provider.once("a", Reply::stream(Chat.text("Hel")).send(error));
    let mut watched = Watched::start(&provider, &["a"]).await;

    let request = watched
        .gateway
        .post(Chat.path())
        .json(&Chat.stream_request("main/m", PROMPT));
    watched
        .send(request)
        .await
        .broke_off(Chat, "dependency_unavailable")
        .says("choked on");
    watched.assert_nowhere(&[SECRET_MARK, PROMPT_MARK]).await;
}

#[tokio::test]
async fn a_late_error_leaks_nothing_of_a_large_request_either() {
    let provider = Provider::start();
    let error = Chat.error_event("server_error", &format!("Choked on {PROMPT}"));
    provider.once("a", Reply::stream(Chat.text("Hel")).send(error));
    let mut watched = Watched::start(&provider, &["a"]).await;

    let body = Chat.stream_request("main/m", &PROMPT.repeat(4000));
    let request = watched.gateway.post(Chat.path()).json(&body);
    watched
        .send(request)
        .await
        .broke_off(Chat, "dependency_unavailable");
    watched.assert_nowhere(&[PROMPT_MARK]).await;
}

#[tokio::test]
async fn a_body_that_is_no_error_object_is_described_and_never_quoted() {
    let provider = Provider::start();
    let mut watched = Watched::start(&provider, &["a"]).await;

    for reply in [
        Reply::html(403, "internal-payload"),
        Reply::status(502).send("internal-payload"),
        Reply::json(500, &json!({"debug": {"dump": "internal-payload"}})),
    ] {
        provider.once("a", reply);
        assert!(watched.prompt("Hi").await.status >= 500);
    }
    watched.assert_nowhere(&["internal-payload"]).await;
}

#[tokio::test]
async fn provider_text_is_otherwise_verbatim_up_to_2000_characters() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let relayed = async |message: &str| {
        provider.once("a", Reply::bad_request(message));
        gateway
            .prompt(Chat, "main/m", PROMPT)
            .answer()
            .await
            .refused("invalid_request")
            .message
    };

    let odd = "Field \"tools[0]\" <b>żle</b>\r\nx-injected: 1; near 'the third flowerpot'.";
    assert_eq!(relayed(odd).await, odd);

    let kept = relayed(&"żó ".repeat(2000)).await;
    assert!(
        (1990..=2001).contains(&kept.chars().count()),
        "{}",
        kept.chars().count()
    );
    assert!(kept.starts_with(&"żó ".repeat(660)));
}
