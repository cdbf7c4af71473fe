//! A PostgreSQL server of a test's own, which it may crash and reconfigure.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::{fs::chown, process::CommandExt};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

use crate::support::*;

pub struct Cluster {
    server: Option<Child>,
    folder: TempDir,
    port: u16,
    /// PostgreSQL refuses to run as root.
    owner: Option<u32>,
}

impl Cluster {
    /// Not yet started.
    pub fn new() -> Self {
        // Below the ports that the system hands out, so that it stays free through a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
        let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let cluster = Self {
            server: None,
            folder: TempDir::new_in("/tmp").unwrap(),
            port: port.unwrap(),
            owner: geteuid().is_root().then(postgres_user),
        };
        chown(cluster.folder.path(), cluster.owner, None).unwrap();
        fs::write(cluster.path("password"), secret("database")).unwrap();
        chown(cluster.path("password"), cluster.owner, None).unwrap();
        cluster.run("initdb -D data -U brama --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync");
        cluster
    }

    /// Admits only TLS. The server's certificate is for `localhost`, and signed by `ca.crt`;
    /// `other-ca.crt` has signed nothing.
    pub fn with_tls(self) -> Self {
        let new = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for name in ["ca", "other-ca"] {
            self.run(&format!(
                "{new} -subj /CN={name} -keyout {name}.key -out {name}.crt"
            ));
        }
        self.run(&format!(
            "{new} -subj /CN=localhost -CA ca.crt -CAkey ca.key -keyout data/server.key \
             -out data/server.crt -addext subjectAltName=DNS:localhost \
             -addext basicConstraints=CA:FALSE"
        ));
        fs::write(self.path("data/postgresql.auto.conf"), "ssl = on\n").unwrap();
        let only_tls = "hostssl all all 127.0.0.1/32 scram-sha-256\n";
        fs::write(self.path("data/pg_hba.conf"), only_tls).unwrap();
        self
    }

    pub fn url(&self) -> String {
        let (password, port) = (secret("database"), self.port);
        format!("postgres://brama:{password}@127.0.0.1:{port}/postgres")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn start(&mut self) {
        let line = format!("postgres -D data -h 127.0.0.1 -p {} -F", self.port);
        let mut command = self.command(&line);
        command.args(["-k", ""]);
        command.stderr(File::create(self.path("log")).unwrap());
        let (url, log) = (self.url(), self.path("log"));
        let server = self.server.insert(command.spawn().unwrap());
        until("PostgreSQL to start", async || {
            let ended = server.try_wait().unwrap();
            assert_eq!(ended, None, "{}", fs::read_to_string(&log).unwrap());
            PgConnection::connect(&url).await.is_ok()
        })
        .await;
    }

    /// With no checkpoint and no goodbye, so the next start is a recovery.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take()
            && matches!(server.try_wait(), Ok(None))
        {
            kill_process(Pid::from_child(&server), Signal::QUIT).ok();
            server.wait().ok();
        }
    }

    fn run(&self, line: &str) {
        let output = self.command(line).output().expect(line);
        assert!(output.status.success(), "{line}: {output:?}");
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        if let Some(owner) = self.owner {
            command.uid(owner);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}

fn postgres_user() -> u32 {
    let id = Command::new("id")
        .args(["-u", "postgres"])
        .output()
        .unwrap();
    let id = String::from_utf8(id.stdout).unwrap();
    id.trim().parse().expect("there is no user `postgres`")
}
