//! Reading Prometheus's text format.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;

use crate::support::*;

pub struct Sample {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

pub struct Scrape {
    pub text: String,
    pub samples: Vec<Sample>,
}

impl Client {
    pub async fn scrape(&self) -> Scrape {
        let answer = self.admin(Method::GET, "/metrics").answer().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        let samples = (answer.body.lines())
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(|line| Sample::parse(line).expect(line))
            .collect();
        Scrape {
            text: answer.body,
            samples,
        }
    }

    /// The first scrape that counts `requests`, each of which is counted after its last byte.
    pub async fn scrape_after(&self, requests: u32) -> Scrape {
        eventually(&format!("{requests} requests in the metrics"), async || {
            let scrape = self.scrape().await;
            (scrape.sum("brama_requests_total", &[]) >= Some(requests.into())).then_some(scrape)
        })
        .await
    }
}

impl Scrape {
    fn matching(&self, name: &str, labels: &[(&str, &str)]) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |sample| {
            let has = |(key, value): &(&str, &str)| {
                sample.labels.get(*key).is_some_and(|found| found == value)
            };
            sample.name == name && labels.iter().all(has)
        })
    }

    /// `None` when there is no such series.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let values = self.matching(name, labels).map(|sample| sample.value);
        values.reduce(|sum, value| sum + value)
    }

    #[track_caller]
    pub fn assert(&self, name: &str, labels: &[(&str, &str)], value: impl Into<f64>) {
        let expected = Some(value.into());
        let found = self.sum(name, labels);
        assert_eq!(found, expected, "{name} {labels:?} in\n{}", self.text);
    }

    pub fn values_of(&self, name: &str, label: &str) -> BTreeSet<&str> {
        (self.matching(name, &[]))
            .map(|sample| sample.labels[label].as_str())
            .collect()
    }

    /// Every state that the account is said to be in.
    pub fn states(&self, account: &str) -> Vec<String> {
        (self.matching("brama_account_state", &[("account", account)]))
            .filter(|sample| sample.value > 0.0)
            .map(|sample| sample.labels["state"].clone())
            .collect()
    }
}

impl Sample {
    fn parse(line: &str) -> Option<Self> {
        let (series, value) = line.rsplit_once(' ')?;
        let (name, mut rest) = series.split_once('{').unwrap_or((series, "}"));
        let mut labels = BTreeMap::new();
        while rest != "}" {
            let (key, quoted) = rest.split_once('=')?;
            // The format's three escapes are JSON's too.
            let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
            labels.insert(key.to_owned(), strings.next()?.ok()?);
            rest = quoted.get(strings.byte_offset()..)?.trim_start_matches(',');
        }
        Some(Self {
            name: name.to_owned(),
            labels,
            value: value.parse().ok()?,
        })
    }
}
