//! `journal.jsonl`: one appended line for each decision.

use super::world::*;
use crate::support::*;

/// The given fields of each line, joined by spaces.
fn summary(lines: &[Value], fields: &[&str]) -> Vec<String> {
    let words = |line: &Value| -> Vec<String> {
        let word = |field: &&str| line[*field].as_str().unwrap_or("?").to_owned();
        fields.iter().map(word).collect()
    };
    lines.iter().map(|line| words(line).join(" ")).collect()
}

#[tokio::test]
async fn an_operators_decision_is_one_line_with_its_reason_and_time() {
    let (world, moment) = (World::new(), Moment::now());
    let gateway = world.with_weles(&[], Grant::fresh).start().await;
    world.vault.put("a", &Grant::fresh("a").flat());

    let verbs = [
        "add",
        "refresh",
        "retire",
        "reinstate",
        "unblock",
        "sign-in",
        "remove",
    ];
    for verb in verbs {
        let reason = format!("\"{verb}\"\n{{\"kind\": \"forged\"}}");
        let mut body = json!({"subscription_id": "a", "reason": reason});
        if verb == "add" {
            body = json!({"subscription_id": "a", "provider": "main", "skarbiec": "item-a"});
        }
        assert_eq!(gateway.verdict(verb, &body).await["ok"], true, "{verb}");
        if verb == "add" {
            gateway.chat("main/m").await.served_by("a");
        }

        let kind = format!("subscription_{}", verb.replace('-', "_"));
        let lines = gateway.journal(&kind, 1).await;
        let fields = ["subscription_id", "provider", "actor"];
        assert_eq!(summary(&lines, &fields), ["a main operator"], "{verb}");
        let line = &lines[0];
        assert!(verb == "add" || line["reason"] == reason, "{line}");
        let at_ms = line["at_ms"].as_i64().unwrap();
        moment.assert_deadline(at_ms, 0);
        let at: jiff::Timestamp = line["at"].as_str().unwrap().parse().unwrap();
        assert!((at.as_millisecond() - at_ms).abs() < 1000, "{line}");
    }
    for line in gateway.setup.read(Gateway::JOURNAL).lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        assert_says(&line["kind"], "subscription_");
    }
}

#[tokio::test]
async fn bramas_own_verdicts_are_recorded_with_the_words_behind_them() {
    let world = World::new();
    world.weles.once("a", Run::wrong_password());
    let gateway = world.with_weles(&["a"], Grant::expired).start().await;
    gateway.chat("main/m").await.served_by("a");
    world.tokens.once(Reply::outage());
    gateway.act("refresh", "a", "failed").await;
    world.tokens.revoke("a");
    gateway.act("refresh", "a", "failed").await;
    gateway.until_sign_in("a", "failed").await;

    let lines = gateway.journal("subscription_refresh", 3).await;
    let expected = ["brama refreshed", "operator failed", "operator refused"];
    assert_eq!(summary(&lines, &["actor", "result"]), expected);
    assert_says(&lines[1]["detail"], "Busy right now.");
    assert_says(&lines[2]["detail"], TokenEndpoint::DISOWNED);

    world.weles.edit_login("a");
    gateway.maintain().await;
    let lines = gateway.journal("subscription_sign_in", 2).await;
    let expected = ["brama failed", "brama signed_in"];
    assert_eq!(summary(&lines, &["actor", "result"]), expected);
    assert_eq!(lines[0]["reason"], "automatic OAuth credential renewal");
    assert_says(&lines[0]["detail"], "Weles saw GOOGLE_PASSWORD_REJECTED.");
}

#[tokio::test]
async fn a_torn_last_line_harms_neither_the_gate_nor_the_lines_around_it() {
    let world = World::new();
    world.weles.once("a", Run::wrong_password());
    let mut gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;
    sign_in(&gateway, "a").await;
    gateway.stop().await;
    let whole = gateway.setup.read(Gateway::JOURNAL);
    assert!(whole.contains("subscription_sign_in"));
    let torn = [
        whole.as_bytes(),
        b"{\"kind\":\"subscription_retire\",\"reason\":\"\xc3",
    ];
    gateway.setup.write(Gateway::JOURNAL, torn.concat());

    gateway.restart().await;
    gateway.chat("main/m").await.served_by("a");
    gateway.act("sign-in", "a", "not_run").await;
    gateway.order("retire", "a").await;
    gateway.stop().await;
    let text = gateway.setup.read(Gateway::JOURNAL);
    assert!(text.starts_with(&whole), "{text}");
    let last: Value = serde_json::from_str(text.lines().last().unwrap()).expect(&text);
    assert_eq!(last["kind"], "subscription_retire");
}
