//! A running `brama accounts login`, as the person at the terminal sees it.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use url::Url;

use crate::support::{Gateway, Output, SECRET_MARK, assert_absent, within};

pub struct Terminal {
    process: Child,
    stderr: BufReader<ChildStderr>,
    shown: String,
}

impl Terminal {
    pub fn login(gateway: &Gateway, args: &[&str]) -> Self {
        let mut process = Command::from(gateway.setup.command(&["accounts", "login"]))
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self {
            stderr: BufReader::new(process.stderr.take().unwrap()),
            shown: String::new(),
            process,
        }
    }

    /// `None` once the command has ended.
    async fn next_line(&mut self) -> Option<String> {
        let mut line = String::new();
        let read = within("the command to speak", self.stderr.read_line(&mut line)).await;
        self.shown.push_str(&line);
        (read.unwrap() > 0).then_some(line)
    }

    pub async fn shows(&mut self, words: &str) -> String {
        while let Some(line) = self.next_line().await {
            if line.contains(words) {
                return line;
            }
        }
        panic!("`{words}` is missing from: {}", self.shown);
    }

    /// The address that the person is asked to open.
    pub async fn address(&mut self) -> Url {
        self.shows("  http://").await.trim().parse().unwrap()
    }

    pub async fn paste(&mut self, text: &str) {
        let stdin = self.process.stdin.as_mut().unwrap();
        let line = format!("{text}\n");
        stdin.write_all(line.as_bytes()).await.unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.process.stdin = None;
    }

    pub async fn succeeds(self) -> Output {
        self.ends_with(0).await
    }

    pub async fn fails(self) -> Output {
        self.ends_with(1).await
    }

    /// However it ends, it has shown no secret and no control character.
    async fn ends_with(mut self, code: i32) -> Output {
        while self.next_line().await.is_some() {}
        let ended = within("the command to end", self.process.wait_with_output()).await;
        let ended = ended.unwrap();
        let output = Output {
            status: ended.status,
            stdout: String::from_utf8(ended.stdout).unwrap(),
            stderr: self.shown,
        };
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert_absent(SECRET_MARK, "the terminal", &output.text());
        let is_control = |char: char| char.is_control() && char != '\n';
        assert!(!output.text().contains(is_control), "{output:?}");
        output
    }
}
