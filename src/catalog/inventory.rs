//! What is known of one provider's models.

use std::sync::Arc;

use brama_actors::{AccountSpec, Gap};

use super::Model;
use crate::core::failure::Dated;

#[derive(Debug, Default)]
pub struct Inventory {
    pub models: Vec<Model>,
    /// Accounts with no list at all, in order of id.
    pub gaps: Arc<[Gap]>,
    pub errors: Vec<Dated>,
}

impl Inventory {
    pub fn configured(models: &[String]) -> Arc<Self> {
        Arc::new(Self {
            models: models.iter().map(|id| Model::named(id)).collect(),
            ..Self::default()
        })
    }

    pub(super) fn unread(pool: &[AccountSpec], cause: Option<&str>) -> Arc<Self> {
        let gaps = pool.iter().map(|spec| Gap {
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
