//! What is known of one provider's models.

use std::sync::Arc;

use brama_actors::{AccountSpec, UndiscoveredAccount};
use brama_providers::{Model, ProviderSettings};

use crate::core::failure::DatedFailure;

#[derive(Debug, Default)]
pub struct Inventory {
    pub models: Arc<[Model]>,
    /// Accounts with no list at all, in order of id.
    pub gaps: Arc<[UndiscoveredAccount]>,
    pub errors: Vec<DatedFailure>,
}

impl Inventory {
    pub fn configured(provider: &ProviderSettings) -> Arc<Self> {
        Arc::new(Self {
            models: provider.models.clone(),
            ..Self::default()
        })
    }

    pub(super) fn unread(pool: &[AccountSpec], cause: Option<&str>) -> Arc<Self> {
        let gaps = pool.iter().map(|spec| UndiscoveredAccount {
            account: spec.id.clone(),
            cause: cause.map(Arc::from),
        });
        Arc::new(Self {
            gaps: gaps.collect(),
            ..Self::default()
        })
    }

    pub(super) fn model(&self, id: &str) -> Option<&Model> {
        self.models.iter().find(|model| *model.id == *id)
    }
}
