//! Skarbiec, the vault that Brama shares with Weles.

use std::{path::PathBuf, time::Duration};

use serde_json::Value;
use tokio::process::Command;

use crate::{
    Grant,
    child::{self, ChildError},
};

#[derive(Clone, Debug)]
pub struct Vault {
    pub bin: PathBuf,
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error("`{0}` {1}")]
    Program(String, ChildError),
    #[error("`{0}` failed: {1}")]
    Refused(String, String),
    #[error("`skarbiec get {0}` printed no item")]
    NoItem(String),
}

/// An item as the vault printed it, so that writing it back changes only the grant.
pub struct Item(Value);

impl Item {
    pub fn grant(&self) -> Option<Grant> {
        Grant::parse(self.0["fields"]["value"].as_str()?).ok()
    }
}

impl Vault {
    /// An id that could be taken for an option never reaches the command line.
    pub fn is_item_id(id: &str) -> bool {
        (1..=256).contains(&id.len()) && !id.starts_with('-') && !id.contains(char::is_control)
    }

    pub async fn get(&self, id: &str) -> Result<Item, VaultError> {
        let item = serde_json::from_str(&self.run(&["get", id], "").await?).ok();
        let item = item.filter(|item: &Value| item["fields"].is_object());
        item.map(Item).ok_or_else(|| VaultError::NoItem(id.into()))
    }

    pub async fn put(
        &self,
        id: &str,
        Item(mut item): Item,
        grant: &Grant,
    ) -> Result<(), VaultError> {
        item["fields"]["value"] = grant.to_json().into();
        let kind = item["kind"].as_str().unwrap_or("bundle");
        self.run(&["set-json", id, "--type", kind], &item.to_string())
            .await
            .map(drop)
    }

    async fn run(&self, arguments: &[&str], input: &str) -> Result<String, VaultError> {
        let output = child::run(Command::new(&self.bin).args(arguments), input, self.timeout).await;
        let name = self.bin.file_name().unwrap_or_default().to_string_lossy();
        let call = format!("{name} {}", arguments.join(" "));
        output.map_err(|error| match &error {
            ChildError::Failed { stderr, .. }
                if let Some(reason) = stderr.plain_words(arguments[1]) =>
            {
                VaultError::Refused(call, reason)
            }
            _ => VaultError::Program(call, error),
        })
    }
}
