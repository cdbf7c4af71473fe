//! Callers choose model names, so whatever is kept for each model has to be bounded.

use std::sync::Arc;

use brama_actors::Route;
use foldhash::HashMap;
use parking_lot::Mutex;

/// The model label for routes that are not admitted.
pub const OTHER_MODEL: &str = "other";

/// Decides which routes get a label of their own in metrics and usage: those that the config names,
/// and the first few others that a provider has served.
pub struct RouteLimiter {
    max_unnamed: usize,
    admitted: Mutex<Admitted>,
}

#[derive(Default)]
struct Admitted {
    names: HashMap<Route, Arc<str>>,
    unnamed: usize,
}

pub struct CalledRoute<'a> {
    pub route: &'a Route,
    /// The provider has served it.
    pub exists: bool,
    /// All the routes that the config names.
    pub named: &'a [Route],
}

impl RouteLimiter {
    pub fn new(max_unnamed: usize) -> Self {
        Self {
            max_unnamed,
            admitted: Mutex::default(),
        }
    }

    /// The route as `provider/model`, if it gets a label of its own.
    pub fn admit(&self, called: &CalledRoute<'_>) -> Option<Arc<str>> {
        let mut admitted = self.admitted.lock();
        if let Some(name) = admitted.names.get(called.route) {
            return Some(name.clone());
        }
        if !called.named.contains(called.route) {
            if !called.exists || admitted.unnamed >= self.max_unnamed {
                return None;
            }
            admitted.unnamed += 1;
        }
        let name = Arc::<str>::from(called.route.to_string());
        admitted.names.insert(called.route.clone(), name.clone());
        Some(name)
    }
}
