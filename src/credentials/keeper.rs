//! One account's grant: where it is read from, and how a new one is stored before it is used.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering},
    },
    time::Duration,
};

use arc_swap::{ArcSwap, ArcSwapOption};
use brama_actors::{AccountId, Credential, time};
use brama_store::GrantRow;
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::{
    Grant, GrantError, Member, Services, Source, claim::Claim, fingerprint, notes::Notes,
    write_back::is_behind,
};
use crate::telemetry::renewal as record;

const REFRESH_AHEAD: SignedDuration = SignedDuration::from_mins(5);
/// For a grant that states no expiry, only when it was last refreshed.
const LONGEST_UNREFRESHED: Duration = Duration::from_hours(8 * 24);
const LONGEST_WAIT_FOR_CLAIM: Duration = Duration::from_secs(45);

pub struct Keeper {
    pub id: AccountId,
    pub member: ArcSwap<Member>,
    pub services: Arc<Services>,
    pub current: ArcSwapOption<Credential>,
    /// The newest grant is sealed in the ledger, and not yet in the vault.
    pub vault_lags: AtomicBool,
    /// Of the row that `current` was read beside.
    pub generation: AtomicI64,
    local_claim: Arc<Mutex<()>>,
}

/// An account's grant, with the row that it was read beside.
#[derive(Clone)]
pub struct Held {
    pub grant: Option<Grant>,
    pub row: GrantRow<Notes>,
}

impl Keeper {
    pub fn new(member: Arc<Member>, services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self {
            id: member.spec.id.clone(),
            member: ArcSwap::new(member),
            services,
            current: ArcSwapOption::empty(),
            vault_lags: AtomicBool::new(false),
            generation: AtomicI64::new(0),
            local_claim: Arc::default(),
        })
    }

    pub async fn claim(&self) -> Result<Claim, GrantError> {
        if self.services.store.has_uncommitted_grant(&self.id) {
            return Err(GrantError::Unsaved);
        }
        let claim = Claim::take(&self.services.store, &self.id, &self.local_claim);
        Ok(tokio::time::timeout(LONGEST_WAIT_FOR_CLAIM, claim)
            .await
            .map_err(|_| GrantError::Busy)??)
    }

    /// Reads the grant and makes it current, unless a refresh or sign-in is about to anyway.
    pub async fn look(self: &Arc<Self>) -> Result<(), GrantError> {
        if let Ok(_alone) = self.local_claim.try_lock() {
            self.publish(&self.load().await?);
        }
        Ok(())
    }

    pub async fn load(self: &Arc<Self>) -> Result<Held, GrantError> {
        let row: GrantRow<Notes> = self.services.store.grant(&self.id).await?;
        let own = self.unseal(&row)?;
        let Source::Vault(vault, item) = &self.member.load_full().source else {
            return Ok(Held { grant: own, row });
        };
        let Some(own) = own else {
            let grant = vault.get(item).await?.grant();
            return Ok(Held { grant, row });
        };
        self.keep_writing_back();
        let in_vault = vault.get(item).await.ok().and_then(|item| item.grant());
        let newer = in_vault.filter(|theirs| !is_behind(theirs, &own, &row.notes));
        Ok(Held {
            grant: newer.or(Some(own)),
            row,
        })
    }

    /// Takes over the account's file, unless that has been done with the grant now in it.
    pub async fn take_over_file(self: &Arc<Self>) -> Result<(), GrantError> {
        let Source::File(path) = self.member.load().source.clone() else {
            return Ok(());
        };
        let read = tokio::task::spawn_blocking(move || Grant::read(&path)).await;
        let grant = read.unwrap_or(Err(GrantError::Absent))?;
        let is_old = |notes: &Notes| notes.taken.contains(&grant.mark()) || notes.is_spent(&grant);
        if is_old(&self.services.store.grant(&self.id).await?.notes) {
            return Ok(());
        }
        let claim = self.claim().await?;
        let mut held = self.load().await?;
        if !is_old(&held.row.notes) {
            held.row.notes.taken.push(grant.mark());
            self.replace(Arc::new(claim), held, grant, None).await?;
        }
        Ok(())
    }

    /// Stores `grant` in place of the held one, and only then makes it current. If the database
    /// refuses, the grant waits in the ledger's reserve, and the claim is kept until it is committed.
    pub async fn replace(
        self: &Arc<Self>,
        claim: Arc<Claim>,
        Held {
            grant: old,
            mut row,
        }: Held,
        grant: Grant,
        refreshed_at: Option<Timestamp>,
    ) -> Result<(), GrantError> {
        row.notes.succeed(
            old.as_ref(),
            &grant,
            self.vault_lags.load(Ordering::Relaxed),
        );
        row.notes.refreshed_at = refreshed_at;
        row.sealed = Some(self.services.seal.seal(&self.id, &grant.to_json())?);
        row.generation += 1;
        let held = Held {
            grant: Some(grant),
            row,
        };
        let store = &self.services.store;
        let read = held.row.generation - 1;
        match store.put_grant(&self.id, read, &held.row).await {
            Ok(true) => {
                self.hand_to_vault().await;
                self.publish(&held);
            }
            // Someone else's grant got there first.
            Ok(false) => self.publish(&self.load().await?),
            Err(error) => {
                record::persist_failed(&self.id, &error.into());
                let is_safe = store.put_grant_later(&self.id, &held.row).await?;
                self.publish(&held);
                let (keeper, store) = (self.clone(), store.clone());
                let settle = async move {
                    store.until_grant_committed(&keeper.id).await;
                    keeper.hand_to_vault().await;
                    record::persisted(&keeper.id);
                    drop(claim);
                };
                // A stop waits for the rotations.
                match is_safe {
                    true => tokio::spawn(settle),
                    false => self.services.rotations.spawn(settle),
                };
            }
        }
        Ok(())
    }

    pub fn unseal(&self, row: &GrantRow<Notes>) -> Result<Option<Grant>, GrantError> {
        let Some(sealed) = &row.sealed else {
            return Ok(None);
        };
        let text = self.services.seal.open(&self.id, sealed)?;
        let grant = Grant::parse(text.expose_secret());
        grant
            .map(Some)
            .map_err(|why| GrantError::NotAGrant("the sealed grant".into(), why))
    }

    pub fn publish(&self, held: &Held) {
        self.generation
            .store(held.row.generation, Ordering::Relaxed);
        let signs_in = self.member.load().spec.signs_in;
        let credential = held.credential().or_else(|| {
            signs_in.then(|| Credential {
                fingerprint: "absent".into(),
                disowned: Some(GrantError::Absent.to_string().into()),
                ..Credential::default()
            })
        });
        if let Some(credential) = credential {
            self.current.store(Some(Arc::new(credential)));
        }
    }
}

impl Held {
    pub fn credential(&self) -> Option<Credential> {
        let (grant, notes) = (self.grant.as_ref()?, &self.row.notes);
        let access_token = grant.access_token();
        // A fresh token that is expired by its own account has a wrong date, not a short life.
        let stated = grant
            .expires_at()
            .filter(|expiry| notes.refreshed_at < Some(*expiry));
        let expires_at = access_token.map_or(Some(Timestamp::UNIX_EPOCH), |_| stated);
        let renew_at = expires_at.and_then(|expiry| {
            let half_life = notes.refreshed_at.map(|at| expiry.duration_since(at) / 2);
            expiry
                .checked_sub(half_life.unwrap_or(REFRESH_AHEAD).min(REFRESH_AHEAD))
                .ok()
        });
        let unrefreshed = || Some(time::after(grant.last_refresh()?, LONGEST_UNREFRESHED));
        Some(Credential {
            secret: access_token.map(|token| Arc::new(token.into())),
            fingerprint: fingerprint(&format!("{access_token:?} {} {expires_at:?}", grant.mark())),
            is_grant: true,
            tenant: grant.workspace().map(Arc::from),
            expires_at,
            renew_at: renew_at.or_else(unrefreshed),
            disowned: notes.disowned(grant),
        })
    }
}
