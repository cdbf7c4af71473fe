//! Which refusal a caller gets when the accounts of a route fail in different ways.

use std::collections::BTreeSet;

use crate::support::*;

const REAUTHORIZE: &str = "subscription_reauthorization_required";

#[tokio::test]
async fn a_provider_with_no_account_says_so() {
    let gateway = Setup::pool(&Provider::start(), "openai", &[]).start().await;

    let refusal = gateway
        .chat("main/m")
        .await
        .refused("credential_unauthorized");
    assert!(
        refusal
            .after_attempts(0)
            .message
            .starts_with("no active 'main' credential")
    );
}

#[tokio::test]
async fn each_cause_has_its_own_code_and_a_true_count_of_attempts() {
    let causes = [
        (
            Reply::rate_limit(30),
            "provider_rate_limited",
            "Too many calls.",
        ),
        (Reply::bad_key(), REAUTHORIZE, "rejected by the provider"),
        (
            Reply::balance_spent(),
            "provider_quota_exhausted",
            "Nothing left to spend.",
        ),
        (Reply::outage(), "dependency_unavailable", "Busy right now."),
        (Reply::forbidden(), "provider_failure", "Not from here."),
        (Reply::unknown_model(), "invalid_request", "No such model."),
    ];
    let (provider, mut setup) = (Provider::start(), Setup::new());
    for (n, (reply, ..)) in causes.iter().enumerate() {
        let accounts = [format!("a{n}"), format!("b{n}")];
        accounts
            .iter()
            .for_each(|account| provider.always(account, reply.clone()));
        setup = setup.provider(&format!("p{n}"), &provider, "openai", &accounts);
    }
    let gateway = setup.start().await;

    for (n, (_, code, words)) in causes.iter().enumerate() {
        gateway
            .chat(&format!("p{n}/m"))
            .await
            .refused(code)
            .after_attempts(2)
            .says(words);
    }
    assert_eq!(provider.calls().len(), 2 * causes.len());
}

#[tokio::test]
async fn a_recorded_rate_block_is_answered_without_a_call_and_says_when_it_lifts() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(600));
    provider.once("b", Reply::rate_limit(50));
    provider.once("c", Reply::balance_spent());
    let gateway = Setup::pool(&provider, "openai", &["a", "b", "c"])
        .start()
        .await;

    let moment = Moment::now();
    let observed = gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited")
        .after_attempts(3);
    assert_eq!(observed.message, "Too many calls.");
    moment.assert_remaining(observed.retry_after, 50);

    let recorded = gateway
        .chat("main/m")
        .await
        .refused("subscription_unavailable");
    moment.assert_remaining(recorded.retry_after, 50);
    assert!(recorded.should_retry);
    let message = recorded.after_attempts(0).message;
    let (_, instant) = message.rsplit_once("the block lifts at ").expect(&message);
    assert!(
        instant.ends_with('Z') && !instant.contains('.'),
        "{instant}"
    );
    let lifts = instant.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    assert!((lifts - gateway.report().await.block("b").blocked_until_ms).abs() < 1000);
    assert_eq!(provider.calls().len(), 3);
}

#[tokio::test]
async fn refused_credentials_are_listed_in_order_of_id() {
    let provider = Provider::start();
    provider.always("z", Reply::bad_key());
    provider.always("a", Reply::bad_key());
    let gateway = Setup::pool(&provider, "openai", &["z", "a"]).start().await;

    for attempts in [2, 0] {
        let answer = gateway.chat("main/m").await;
        assert_eq!(
            answer.refused(REAUTHORIZE).after_attempts(attempts).message,
            "all bounded 'main' credentials were rejected by the provider; \
             automatic sign-in: a: never ran; z: never ran"
        );
        assert_eq!(answer.header("x-brama-fixer"), Some("person"));
    }
}

#[tokio::test]
async fn a_recorded_spent_balance_names_its_accounts_and_yields_to_a_refused_key() {
    let provider = Provider::start();
    provider.always("broke", Reply::balance_spent());
    provider.once("other", Reply::unknown_model());
    let gateway = Setup::pool(&provider, "openai", &["broke", "other"])
        .start()
        .await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_quota_exhausted")
        .after_attempts(2);

    provider.once("other", Reply::unknown_model());
    let refusal = gateway
        .chat("main/n")
        .await
        .refused("provider_quota_exhausted");
    refusal.after_attempts(1).says("broke");

    provider.once("other", Reply::bad_key());
    let refusal = gateway
        .chat("main/o")
        .await
        .refused(REAUTHORIZE)
        .after_attempts(1);
    refusal
        .says("broke: never ran, held until ")
        .says(" by the provider's answer: ");
}

#[tokio::test]
async fn a_recorded_rate_block_outranks_what_the_other_accounts_say_now() {
    let fresh = [
        (Reply::outage(), "subscription_unavailable"),
        (Reply::unknown_model(), "subscription_unavailable"),
        (Reply::balance_spent(), "subscription_unavailable"),
        (Reply::bad_key(), "subscription_unavailable"),
        (Reply::rate_limit(900), "provider_rate_limited"),
        (Reply::too_long(), "context_length_exceeded"),
    ];
    let (provider, mut setup) = (Provider::start(), Setup::new());
    for n in 0..fresh.len() {
        let accounts = [format!("a{n}"), format!("b{n}")];
        setup = setup.provider(&format!("p{n}"), &provider, "openai", &accounts);
    }
    let gateway = setup.start().await;

    for (n, (reply, code)) in fresh.into_iter().enumerate() {
        let (route, sibling) = (format!("p{n}/m"), format!("b{n}"));
        provider.once(&format!("a{n}"), Reply::rate_limit(600));
        gateway.chat(&route).await.served_by(&sibling);
        provider.once(&sibling, reply);
        gateway.chat(&route).await.refused(code).after_attempts(1);
    }
}

/// What an account can answer during a walk, most telling first: status, provider code, rank and
/// Brama's code. An outage and an unreadable answer share a rank.
type Cause = (u16, &'static str, u8, &'static str);
const CAUSES: [Cause; 7] = [
    (400, "context_length_exceeded", 0, "context_length_exceeded"),
    (429, "rate_limit_exceeded", 1, "provider_rate_limited"),
    (429, "insufficient_quota", 2, "provider_quota_exhausted"),
    (503, "server_is_overloaded", 3, "dependency_unavailable"),
    (403, "permission_error", 3, "provider_failure"),
    (401, "invalid_api_key", 4, REAUTHORIZE),
    (404, "model_not_found", 5, "invalid_request"),
];

/// Each would sway a gateway that read the words.
const WORDINGS: [&str; 9] = [
    "Rate limit reached. Try again in 20s.",
    "You exceeded your current quota: insufficient_quota",
    "Your credit balance is too low.",
    "provider_authentication: Incorrect API key provided",
    "prompt is too long: context_length_exceeded",
    "The model does not exist: model_not_found",
    "503 Overloaded; the request timed out",
    "Przekroczono limit żądań.",
    "",
];

/// Two to four causes, short of the three outages that would end a walk early.
fn draw_causes(rng: &mut fastrand::Rng) -> Vec<Cause> {
    loop {
        let first = rng.usize(..CAUSES.len() - 1);
        let causes: Vec<_> = (0..rng.usize(2..=4))
            .map(|_| CAUSES[rng.usize(first..CAUSES.len())])
            .collect();
        if causes.iter().filter(|cause| cause.2 == 3).count() < 3 {
            return causes;
        }
    }
}

#[tokio::test]
async fn neither_account_order_nor_message_wording_changes_the_class() {
    const SEED: u64 = 0xB4A3A;
    const VARIANTS: usize = 3;
    let mut rng = fastrand::Rng::with_seed(SEED);
    let mut cases: Vec<_> = (0..24).map(|_| draw_causes(&mut rng)).collect();
    cases.push(vec![CAUSES[3], CAUSES[4]]);

    let (provider, mut setup) = (Provider::start(), Setup::new());
    for (case, causes) in cases.iter_mut().enumerate() {
        for variant in 0..VARIANTS {
            // The second order is the first reversed, so every pair meets both ways round.
            if variant == 1 {
                causes.reverse();
            } else {
                rng.shuffle(causes);
            }
            let name = format!("p{case}v{variant}");
            let accounts: Vec<_> = (0..causes.len()).map(|n| format!("{name}a{n}")).collect();
            for (account, (status, code, ..)) in accounts.iter().zip(&*causes) {
                provider.always(
                    account,
                    Reply::error(*status, code, rng.choice(WORDINGS).unwrap()),
                );
            }
            setup = setup.provider(&name, &provider, "openai", &accounts);
        }
    }
    let gateway = setup.start().await;

    for (case, causes) in cases.iter().enumerate() {
        let mut codes = BTreeSet::new();
        for variant in 0..VARIANTS {
            let answer = gateway.chat(&format!("p{case}v{variant}/m")).await;
            let code = answer.json()["error"]["code"].as_str().unwrap().to_owned();
            let may_pass = causes
                .iter()
                .any(|cause| cause.1 == "rate_limit_exceeded" || cause.0 == 503);
            answer.refused_with_retry(&code, may_pass && code != "context_length_exceeded");
            codes.insert(code);
        }
        let best = causes.iter().map(|cause| cause.2).min().unwrap();
        let most_telling = causes
            .iter()
            .any(|cause| cause.2 == best && codes.contains(cause.3));
        assert!(
            codes.len() == 1 && most_telling,
            "{causes:?} gave {codes:?}"
        );
    }
}
