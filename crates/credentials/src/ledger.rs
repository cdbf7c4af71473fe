//! The real ledger behind its port.

use std::time::Duration;

use brama_actors::{AccountId, ports::Job};
use brama_store::{DbResult, Decision, GrantRow, Store};

use crate::{TokenHistory, ports::GrantLedger};

impl GrantLedger for Store {
    fn grant<'a>(&'a self, account: &'a AccountId) -> Job<'a, DbResult<GrantRow<TokenHistory>>> {
        Box::pin(self.grant(account))
    }

    fn put_grant<'a>(
        &'a self,
        account: &'a AccountId,
        expected: i64,
        row: &'a GrantRow<TokenHistory>,
    ) -> Job<'a, DbResult<bool>> {
        Box::pin(self.put_grant(account, expected, row))
    }

    fn put_grant_later<'a>(
        &'a self,
        account: &'a AccountId,
        row: &'a GrantRow<TokenHistory>,
    ) -> Job<'a, DbResult<bool>> {
        Box::pin(self.put_grant_later(account, row))
    }

    fn has_uncommitted_grant(&self, account: &AccountId) -> bool {
        self.has_uncommitted_grant(account)
    }

    fn until_grant_committed<'a>(&'a self, account: &'a AccountId) -> Job<'a, ()> {
        Box::pin(self.until_grant_committed(account))
    }

    fn generations(&self) -> Job<'_, DbResult<Vec<(String, i64)>>> {
        Box::pin(self.generations())
    }

    fn new_holder(&self) -> String {
        self.new_holder()
    }

    fn claim<'a>(
        &'a self,
        account: &'a AccountId,
        holder: &'a str,
        term: Duration,
    ) -> Job<'a, DbResult<bool>> {
        Box::pin(self.claim(account, holder, term))
    }

    fn release<'a>(&'a self, account: &'a AccountId, holder: &'a str) -> Job<'a, DbResult<()>> {
        Box::pin(self.release(account, holder))
    }

    fn try_flush(&self) -> Job<'_, Result<(), String>> {
        Box::pin(self.try_flush())
    }

    fn journal(&self, decision: Decision<'_>) {
        self.journal(decision);
    }
}
