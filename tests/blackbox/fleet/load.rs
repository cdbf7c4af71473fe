//! Callers that keep asking while a test does its worst.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::task::JoinSet;

use crate::support::*;

const CALLERS_A_NODE: usize = 2;
const MOST_REQUESTS_A_CALLER: usize = 2000;
const PAUSE: Duration = Duration::from_millis(40);

/// Ends when dropped.
pub struct Load {
    callers: JoinSet<Vec<Answer>>,
    answered: Vec<Arc<AtomicUsize>>,
    is_over: Arc<AtomicBool>,
}

impl Load {
    pub fn on<'a>(nodes: impl IntoIterator<Item = &'a Gateway>) -> Self {
        let (mut callers, mut answered) = (JoinSet::new(), Vec::new());
        let is_over = Arc::<AtomicBool>::default();
        for node in nodes {
            for _ in 0..CALLERS_A_NODE {
                let count = Arc::<AtomicUsize>::default();
                callers.spawn(call(Client::clone(node), count.clone(), is_over.clone()));
                answered.push(count);
            }
        }
        Self {
            callers,
            answered,
            is_over,
        }
    }

    /// Waits until every caller has had a few more answers.
    pub async fn goes_on(&self) {
        for count in &self.answered {
            let before = count.load(SeqCst);
            until("more answers", async || count.load(SeqCst) > before + 1).await;
        }
    }

    pub async fn finish(self) -> Vec<Answer> {
        self.goes_on().await;
        self.is_over.store(true, SeqCst);
        let answers = self.callers.join_all().await;
        answers.into_iter().flatten().collect()
    }

    /// Returns how many requests there were.
    pub async fn all_served(self) -> u64 {
        let answers = self.finish().await;
        for answer in &answers {
            assert_eq!(answer.status, 200, "{answer:?}");
        }
        answers.len() as u64
    }

    /// Every caller was served, or told that the gateway is at work on it and to come back.
    pub async fn none_given_up(self) {
        for answer in self.finish().await {
            let comes_back = answer.header("x-brama-fixer") == Some("brama")
                && answer.json()["error"]["retryable"] == true;
            assert!(answer.status == 200 || comes_back, "{answer:?}");
        }
    }
}

async fn call(node: Client, count: Arc<AtomicUsize>, is_over: Arc<AtomicBool>) -> Vec<Answer> {
    let mut answers = Vec::new();
    while !is_over.load(SeqCst) && answers.len() < MOST_REQUESTS_A_CALLER {
        answers.push(node.chat("main/m").await);
        count.fetch_add(1, SeqCst);
        tokio::time::sleep(PAUSE).await;
    }
    answers
}
