//! Changing the config of a running gateway.

use reqwest::Method;

use super::{Answer, Exchange, Gateway, Setup};

impl Gateway {
    /// Rewrites the config file, and tells the gateway nothing.
    pub fn edit(&mut self, change: impl FnOnce(Setup) -> Setup) {
        self.setup = change(std::mem::replace(&mut self.setup, Setup::bare()));
        self.setup.config_file();
    }

    pub async fn reload(&self) -> Answer {
        self.admin(Method::POST, "/v1/admin/reload").answer().await
    }

    /// Rewrites the config file and has the gateway take it.
    pub async fn reconfigure(&mut self, change: impl FnOnce(Setup) -> Setup) {
        self.edit(change);
        let answer = self.reload().await;
        assert_eq!(answer.status, 200, "{answer:?}");
    }
}
