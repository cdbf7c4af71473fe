//! Connections to PostgreSQL that drop every packet, and a node that is paused.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use memchr::memmem;
use reqwest::Method;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use crate::renewal::world::*;
use crate::support::*;

/// Stands between a node and its database. A connection that has fallen silent stays so.
#[derive(Clone, Default)]
struct Network(Arc<Mutex<Faults>>);

#[derive(Default)]
struct Faults {
    /// A connection falls silent when the node sends this, before the database hears it.
    at: Option<&'static str>,
    /// The same, once the database has answered with this.
    after: Option<&'static str>,
    silenced: usize,
    /// Silent connections that the node has closed.
    given_up: usize,
}

impl Network {
    async fn start(&self, setup: Setup) -> Gateway {
        let database = Database::new();
        let mut url = Url::parse(&database.url).unwrap();
        let server = format!("{}:{}", url.host().unwrap(), url.port().unwrap());
        let network = self.clone();
        let relay = listen(move |node| network.clone().relay(node.into_inner(), server.clone()));
        url.set_port(Url::parse(&relay).unwrap().port()).unwrap();
        let setup = setup.on(&database);
        setup.write("database.url", url.as_str());
        setup.start().await
    }

    async fn relay(self, mut node: TcpStream, database: String) -> io::Result<()> {
        let mut database = TcpStream::connect(database).await?;
        let holds = |bytes: &[u8], text: Option<&str>| {
            text.is_some_and(|text| memmem::find(bytes, text.as_bytes()).is_some())
        };
        loop {
            let (mut asked, mut answered) = (Vec::with_capacity(8192), Vec::with_capacity(8192));
            let read = tokio::select! {
                read = node.read_buf(&mut asked) => read?,
                read = database.read_buf(&mut answered) => read?,
            };
            if read == 0 {
                return Ok(());
            }
            if holds(&asked, self.faults().at) {
                break;
            }
            database.write_all(&asked).await?;
            node.write_all(&answered).await?;
            if holds(&answered, self.faults().after) {
                break;
            }
        }
        self.faults().silenced += 1;
        let _reset = io::copy(&mut node, &mut io::sink()).await;
        self.faults().given_up += 1;
        Ok(())
    }

    fn faults(&self) -> std::sync::MutexGuard<'_, Faults> {
        self.0.lock().unwrap()
    }

    async fn heal(&self) {
        until("a silent connection", async || self.faults().silenced > 0).await;
        self.faults().at = None;
        self.faults().after = None;
        until("the silent connections to be closed", async || {
            let faults = self.faults();
            faults.given_up == faults.silenced
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_grant_whose_write_meets_silence_goes_to_the_reserve_and_outlives_a_kill() {
    let (world, network) = (World::new(), Network::default());
    let gate = world.tokens.hold_once();
    let setup = world.with_file(&Grant::expired("a").flat());
    let mut node = network.start(setup).await;
    world.tokens.until_presented(1).await;
    // The grant's notes, which go with each write of it.
    network.faults().at = Some("refreshed_at");
    gate.open();
    node.until_unsaved_grants(1).await;
    assert_eq!(world.token_used(&node, "a").await, "a-T2");

    node.kill();
    network.heal().await;
    node.restart().await;
    node.until_unsaved_grants(0).await;
    assert_eq!(world.token_used(&node, "a").await, "a-T2");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn admin_requests_that_meet_silence_are_refused_and_their_connections_closed() {
    let network = Network::default();
    let node = network.start(Setup::new()).await;
    network.faults().at = Some("unheard");
    let (write, read) = tokio::join!(
        node.new_key(&json!({"name": "unheard"})).answer(),
        (node.admin(Method::GET, "/v1/admin/requests/unheard")).answer()
    );
    write.refused("dependency_unavailable");
    read.refused("dependency_unavailable");

    network.heal().await;
    node.create_key(json!({"name": "unheard"})).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_connection_that_falls_silent_on_its_way_back_to_the_pool_is_closed() {
    let network = Network::default();
    let node = network.start(Setup::new()).await;
    node.create_key(json!({"name": "last-words"})).await;
    network.faults().after = Some("key_create");
    assert_eq!(node.journal_kinds().await, ["key_create"]);
    network.heal().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_stop_does_not_wait_out_the_silence_and_loses_no_usage() {
    let (provider, network) = (Provider::start(), Network::default());
    let mut node = (network.start(Setup::pool(&provider, "openai", &["a"]))).await;
    network.faults().at = Some("");
    node.chat("main/m").await.served_by("a");
    node.stop().await;

    network.heal().await;
    node.restart().await;
    assert_eq!(node.usage_by("client", 1).await[0]["requests"], 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and 35 s: see .ci/with-postgres.sh"]
async fn a_grant_that_arrives_during_a_pause_longer_than_its_deadline_is_kept() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let setup = world.with_file(&Grant::expired("a").flat());
    let node = setup.on(&Database::new()).start().await;
    world.tokens.until_presented(1).await;
    node.pause();
    tokio::time::sleep(Duration::from_secs(1)).await;
    gate.open();
    tokio::time::sleep(Duration::from_secs(32)).await;
    node.resume();

    let lines = node.journal("subscription_refresh", 1).await;
    assert_eq!(lines[0]["result"], "refreshed", "{}", lines[0]);
    assert_eq!(world.token_used(&node, "a").await, "a-T2");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}
