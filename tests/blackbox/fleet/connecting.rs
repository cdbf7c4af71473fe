//! Joining a fleet: an empty database, the master key, TLS and the password.

use futures_util::future::join_all;

use super::{cluster::Cluster, start};
use crate::support::*;

fn node(provider: &Provider, url: &str) -> Setup {
    let setup = Setup::pool(provider, "openai", &["a"]).on_sqlite();
    (setup.master_key(MASTER_KEY).env("DATABASE_URL", url))
        .set("server.database", json!({"env": "DATABASE_URL"}))
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn nodes_that_start_together_on_an_empty_database_all_serve_and_keep_no_ledger_file() {
    let provider = Provider::start();
    for _ in 0..3 {
        for node in start(&Database::new(), || {
            Setup::pool(&provider, "openai", &["a"])
        })
        .await
        {
            node.chat("main/m").await.served_by("a");
            assert_eq!(node.probe("/readyz").await.json()["ledger"], "ok");
            for file in ["state/ledger.sqlite", "state/master.key"] {
                assert!(!node.setup.path(file).exists(), "{file}");
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_node_with_another_master_key_refuses_to_start_whether_or_not_anything_is_sealed() {
    let (provider, database, other_key) = (Provider::start(), Database::new(), "5a".repeat(32));
    let mut first = node(&provider, &database.url).start().await;
    let stranger = node(&provider, &database.url).master_key(&other_key);
    stranger.refuses_to_start().await.says("master key");

    let account = json!({"subscription_id": "k", "provider": "main", "priority": 0,
                         "api_key": secret("k")});
    assert_eq!(first.verdict("add", &account).await["ok"], true);
    let output = stranger.refuses_to_start().await;
    assert_absent(&other_key, "the error", &output.says("master key").text());

    first.restart().await;
    first.chat("main/m").await.served_by("k");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn of_nodes_that_start_together_with_different_master_keys_only_one_runs() {
    let (provider, database) = (Provider::start(), Database::new());
    let setups =
        ["1a", "2b", "3c"].map(|pair| node(&provider, &database.url).master_key(&pair.repeat(32)));
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    let _processes = setups.each_ref().map(|setup| setup.spawn(&serve, "log"));

    let runs = setups.iter().map(|setup| {
        eventually("a node to listen or refuse", async || {
            let log = setup.read("log");
            let listens = log.contains(r#""listening""#);
            (listens || log.contains("master key is not the one")).then_some(listens)
        })
    });
    let runs = join_all(runs).await;
    assert_eq!(runs.iter().filter(|runs| **runs).count(), 1, "{runs:?}");
}

#[tokio::test]
async fn a_database_needs_a_master_key_and_a_url_and_no_error_shows_its_password() {
    let (provider, closed) = (Provider::start(), ClosedPort::new());
    let place = format!(
        "brama:{}@{}",
        secret("database"),
        closed.url.replace("http://", "")
    );
    let keyless = Setup::bare()
        .env("DATABASE_URL", format!("postgres://{place}/brama"))
        .set("server.database", json!({"env": "DATABASE_URL"}));
    let at = |url: String| node(&provider, &url);

    for (setup, words) in [
        (keyless, "server.master_key"),
        (at(format!("mysql://{place}/brama")), "postgres://"),
        (at(format!("postgres://{place}port/brama")), "postgres://"),
        (
            at(format!("postgres://{place}/brama?sslmode=maybe")),
            "PostgreSQL",
        ),
        (at(format!("postgres://{place}/brama")), "PostgreSQL"),
    ] {
        let backup = setup.run(&["state", "backup", "backup.sqlite"]).await;
        assert!(!backup.status.success() && !setup.path("backup.sqlite").exists());
        for output in [setup.refuses_to_start().await, backup] {
            assert_absent(SECRET_MARK, "the error", &output.says(words).text());
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn verify_full_takes_only_the_right_authority_name_and_password() {
    let (provider, mut cluster) = (Provider::start(), Cluster::new().with_tls());
    cluster.start().await;
    let verified = |authority: &str| {
        let (url, root) = (cluster.url(), cluster.path(authority));
        let url = url.replace("127.0.0.1", "localhost");
        format!("{url}?sslmode=verify-full&sslrootcert={}", root.display())
    };

    for (url, words) in [
        (verified("other-ca.crt"), "certificate"),
        (
            verified("ca.crt").replace("localhost", "127.0.0.1"),
            "certificate",
        ),
        (
            verified("ca.crt").replace("sk-database", "sk-wrong"),
            "password",
        ),
        (cluster.url() + "?sslmode=disable", "no encryption"),
    ] {
        let output = node(&provider, &url).refuses_to_start().await;
        assert_absent(SECRET_MARK, "the error", &output.says(words).text());
    }

    provider.once("a", Reply::rate_limit(3600));
    let mut gateway = node(&provider, &verified("ca.crt")).start().await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    gateway.restart().await;
    gateway.report().await.block("a");
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}
