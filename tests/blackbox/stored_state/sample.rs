//! A ledger with a row of every kind, and the proof that a gateway has all of it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::operating::admin::assert_fields;
use crate::quota::plans::{DAY, USAGE, Window};
use crate::renewal::world::*;
use crate::support::*;

const CENTURY: i64 = 36_500 * DAY;

/// What cannot be read back from the ledger.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub master_key: String,
    client_key: String,
    revoked_key: String,
    refused_request: String,
    /// From format 3 on, a request with a price, a team and a tag.
    priced_request: Option<String>,
    /// From format 4 on, a background response that is still running.
    job: Option<String>,
}

pub fn setup(world: &World) -> Setup {
    let sign_in = json!({"command": ["/bin/echo", Grant::fresh("signed").flat().to_string()]});
    let provider = &world.provider;
    provider.revoke("rejected");
    (world.with_file(&Grant::fresh("a").flat()))
        .master_key(MASTER_KEY)
        .set("accounts.a.sign_in", sign_in)
        .provider(
            "keys",
            provider,
            "openai",
            &["blocked", "rejected", "retired"],
        )
        .provider("pair", provider, "openai", &["first", "second"])
        .provider("plan", provider, "openai", &["metered"])
        .set(
            "providers.plan.usage_url",
            format!("{}{USAGE}", provider.url),
        )
        .set("tasks.quiz", json!(["plan/bad", "plan/good"]))
        .set("models.keys/m.price", json!({"input": 1, "output": 25}))
}

async fn turn(gateway: &Gateway) -> Answer {
    let request = gateway.request(Chat, "pair/m").header("session_id", "s");
    request.answer().await
}

impl Sample {
    /// Fills the ledger of a gateway made from [`setup`].
    pub async fn make(world: &World, gateway: &Gateway) -> Self {
        let provider = &world.provider;
        world.tokens.amend_once(json!({"expires_in": CENTURY}));
        sign_in(gateway, "a").await;

        let added =
            json!({"subscription_id": "added", "provider": "keys", "api_key": secret("added")});
        assert_eq!(gateway.verdict("add", &added).await["ok"], true);
        gateway.order("retire", "retired").await;
        provider.once("blocked", Reply::rate_limit(3600));
        provider.once("rejected", Reply::bad_key());
        let terms = json!({"name": "app", "token_budget": 5000, "budget_usd": 9, "team": "lab"});
        let client_key = gateway.create_key(terms).await;
        let request = gateway.post_as(&client_key, Chat.path(), &Chat.request("keys/m", "Hi"));
        let priced = request.header("x-brama-tags", "kept").answer().await;
        priced.served_by("added");
        let revoked_key = gateway.create_key(json!({"name": "gone"})).await;
        gateway
            .setup
            .run(&["keys", "revoke", "gone"])
            .await
            .succeeded();

        gateway.order("retire", "first").await;
        turn(gateway).await.served_by("second");
        gateway.order("reinstate", "first").await;
        provider.once("first", Reply::too_long());
        let refused_request = gateway.chat("pair/other").await.request_id().to_owned();

        provider.decide("metered", |call| {
            Reply::json(
                200,
                &Chat.answer("id", call.json()["model"].as_str().unwrap()),
            )
        });
        let measure = [
            "tasks", "measure", "quiz", "--prompt", "Hi", "--expect", "good", "--yes",
        ];
        gateway.setup.run(&measure).await.succeeded();
        for report in [Window::new(40, DAY).report(), Reply::outage()] {
            provider.reports([("metered", report)]);
            gateway.plan_usage().await;
        }

        provider.once(
            "first",
            Reply::json(200, &json!({"id": "resp_job", "status": "queued"})),
        );
        let job = gateway
            .respond(CLIENT, json!({"model": "pair/job", "background": true}))
            .answer()
            .await;
        // The next check of the job is then far off, so the ledger stays as it is.
        gateway.until_logged("job_check_failed", 1).await;
        gateway
            .setup
            .ledger()
            .await
            .run("UPDATE jobs SET check_at = check_at + 3600000")
            .await;
        // Asking for the journal writes out all that is still in memory.
        gateway.measured("metered", "requests", 2).await;
        gateway.journal_kinds().await;
        Self {
            master_key: MASTER_KEY.into(),
            client_key,
            revoked_key,
            refused_request,
            priced_request: Some(priced.request_id().into()),
            job: Some(job.served_by("first").id()),
        }
    }

    /// Checks a gateway that has only the ledger to go by, in a world that is new.
    pub async fn assert_whole(&self, world: &World, gateway: &Gateway) {
        let report = gateway.report().await;
        assert_eq!(report.block("blocked").model.as_deref(), Some("m"));
        assert_eq!(report.state("rejected"), DISOWNED);
        assert!(report.cause("rejected").ends_with("Key not accepted."));
        assert_eq!(report.sign_in("a")["state"], "signed_in");
        assert_eq!(report.account("added")["measured"]["output_tokens"], 40);
        assert_eq!(report.limit("metered", "7d")["used_fraction"], 0.4);
        assert_says(&report.0["errors"][0]["detail"], "Busy right now.");

        let usage = gateway
            .admin_json("/v1/admin/usage?by=client,account")
            .await;
        let rows = usage["rows"].as_array().unwrap();
        let row = rows
            .iter()
            .find(|row| row["client"] == "app" && row["account"] == "added");
        assert_eq!(row.unwrap()["cached_tokens"], 900);
        assert_eq!(gateway.tokens_spent("app").await, 1040);
        match &self.priced_request {
            Some(id) => {
                assert_eq!(row.unwrap()["cost_usd"], 0.002);
                assert_fields(
                    &gateway.listed_key("app").await,
                    json!({"spent_usd": 0.002, "budget_usd": 9.0}),
                );
                let walk = gateway
                    .admin_json(&format!("/v1/admin/requests/{id}"))
                    .await;
                assert_fields(
                    &walk["logged"],
                    json!({"cost_usd": 0.002, "team": "lab", "tags": ["kept"]}),
                );
            }
            None => assert_fields(row.unwrap(), json!({"cost_usd": null, "unpriced_calls": 1})),
        }
        let walk = format!("/v1/admin/requests/{}", self.refused_request);
        assert_eq!(
            gateway.admin_json(&walk).await["result"],
            "context_length_exceeded"
        );
        let kinds = gateway.journal_kinds().await;
        for kind in ["subscription_sign_in", "subscription_add", "key_revoke"] {
            assert!(kinds.iter().any(|found| found == kind), "{kinds:?}");
        }

        gateway
            .chat_as(&self.revoked_key, "keys/m")
            .await
            .refused("unauthenticated");
        let answer = gateway.chat_as(&self.client_key, "keys/m").await;
        answer.served_by("added").after_attempts(1);
        assert_eq!(world.provider.callers(), ["added"]);
        turn(gateway).await.served_by("second");
        gateway.chat("pair/other").await.served_by("first");
        gateway.chat("task:quiz").await.served_by("metered");
        assert_eq!(world.provider.last_call().json()["model"], "good");

        assert_eq!(world.token_used(gateway, "a").await, "signed-T2");
        world.tokens.once(Reply::outage());
        gateway.act("refresh", "a", "failed").await;
        assert_eq!(world.tokens.presented(), ["signed-R2"]);

        if let Some(id) = &self.job {
            let (path, done) = (format!("/v1/responses/{id}"), Responses.answer(id, "Done"));
            world
                .provider
                .on_read(&path, move |_| Reply::json(200, &done));
            gateway
                .call(&format!("GET {path}"))
                .await
                .served_by("first");
            assert_eq!(
                gateway.until_logged("job_settled", 1).await[0]["output_tokens"],
                40
            );
        }
    }

    /// Keeps a backup as `<stem>.sqlite` and `<stem>.json`, with all that expires put off by a
    /// century.
    pub async fn keep(&self, backup: &Path, stem: &Path) {
        let file = stem.with_extension("sqlite");
        assert!(!file.exists(), "a fixture never changes");
        std::fs::copy(backup, &file).unwrap();
        let (ms, mut ledger) = (CENTURY * 1000, Ledger::in_file(&file).await);
        let postpone = format!(
            "UPDATE facts SET value = replace(value, '\"20', '\"21')
                 WHERE name = 'windows' OR name LIKE 'block %' OR account = 'rejected';
             UPDATE pins SET used_at = used_at + {ms};
             UPDATE stored_ids SET expires_at = expires_at + {ms};
             UPDATE jobs SET check_at = check_at + {ms};
             UPDATE call_hours SET hour = hour + {ms};
             UPDATE former_keys SET ends_at = ends_at + {ms};
             UPDATE request_blocks SET last_at = last_at + {ms} * 1000;
             UPDATE walks SET ended_at = ended_at + {ms};
             UPDATE journal SET written_at = written_at + {ms} * 1000;
             PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM"
        );
        ledger.run(&postpone).await;
        ledger.close().await;
        std::fs::write(stem.with_extension("json"), format!("{:#}\n", json!(self))).unwrap();
    }
}
