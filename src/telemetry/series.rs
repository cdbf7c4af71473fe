//! Instruments that remember their series. OpenTelemetry's own lookup by labels was a tenth of a small
//! request's work.

use std::{collections::HashMap, hash::BuildHasher};

use foldhash::{fast, quality};
use opentelemetry::{
    KeyValue,
    metrics::{BoundCounter, BoundHistogram, Counter, Histogram},
};
use parking_lot::RwLock;

/// OpenTelemetry's own limit for one instrument. It adds further series together.
const MAX_SERIES: usize = 2000;

pub type Labels<'a> = [(&'static str, &'a str)];

pub trait Instrument {
    type Value;
    type Bound;

    fn bind(&self, labels: &[KeyValue]) -> Self::Bound;
    fn record(bound: &Self::Bound, value: Self::Value);
}

pub struct Series<I: Instrument> {
    instrument: I,
    hasher: quality::RandomState,
    /// By the hash of their labels.
    known: RwLock<HashMap<u64, I::Bound, fast::RandomState>>,
}

impl<I: Instrument> Series<I> {
    pub fn new(instrument: I) -> Self {
        Self {
            instrument,
            hasher: quality::RandomState::default(),
            known: RwLock::default(),
        }
    }

    pub fn record(&self, value: I::Value, labels: &Labels<'_>) {
        let hash = self.hasher.hash_one(labels);
        if let Some(bound) = self.known.read().get(&hash) {
            return I::record(bound, value);
        }
        let label = |&(name, text): &(&'static str, &str)| KeyValue::new(name, text.to_owned());
        let bound = self
            .instrument
            .bind(&Vec::from_iter(labels.iter().map(label)));
        I::record(&bound, value);
        let mut known = self.known.write();
        if known.len() < MAX_SERIES {
            known.insert(hash, bound);
        }
    }
}

impl<T> Instrument for Counter<T> {
    type Value = T;
    type Bound = BoundCounter<T>;

    fn bind(&self, labels: &[KeyValue]) -> Self::Bound {
        Self::bind(self, labels)
    }

    fn record(bound: &Self::Bound, value: T) {
        bound.add(value);
    }
}

impl<T> Instrument for Histogram<T> {
    type Value = T;
    type Bound = BoundHistogram<T>;

    fn bind(&self, labels: &[KeyValue]) -> Self::Bound {
        Self::bind(self, labels)
    }

    fn record(bound: &Self::Bound, value: T) {
        bound.record(value);
    }
}
