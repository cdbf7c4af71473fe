//! The part of an account that the ledger stores. The serde forms here are the stored format.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Kind, SignInAttempt, SignInFailure, SignIns, Target, UsageReadError, Window, time};

/// Callers choose model names, so the blocks that they can cause are bounded.
const MAX_BLOCKS: usize = 256;
pub(super) const UNSTATED_BALANCE_BLOCK: Duration = Duration::from_mins(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub credential: CredentialStatus,
    pub retirement: Option<Retirement>,
    pub sign_ins: SignIns,
    /// An expired block stays until a success shows that the account works again.
    pub blocks: Vec<Block>,
    pub windows: Vec<Window>,
    pub unread: Option<UsageReadError>,
}

/// What is known about the credential, without the credential.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CredentialStatus {
    pub fingerprint: Arc<str>,
    pub expires_at: Option<Timestamp>,
    /// When a working credential last took the place of another.
    pub renewed_at: Option<Timestamp>,
    /// Present while the account needs reauthorization.
    pub rejection: Option<Rejection>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    /// The provider's error message.
    pub cause: Arc<str>,
    pub since: Timestamp,
    /// The token endpoint refused the grant for good.
    pub disowned: bool,
    /// The account gets no calls. False for a disowned grant whose access token still works, and
    /// for a credential that real requests are trying again.
    pub token_dead: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retirement {
    pub reason: Arc<str>,
    pub since: Timestamp,
    /// All of its provider's accounts were retired at once, and may be reinstated at once.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_group: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// `None` covers every model.
    pub model: Option<Arc<str>>,
    /// `None` covers every endpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Arc<str>>,
    pub cause: BlockCause,
    /// The provider's answer.
    pub reason: Arc<str>,
    pub since: Timestamp,
    pub until: Timestamp,
    /// When the provider last refused again, without making the block longer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Timestamp>,
    /// Where `until` is a guess: the reset that the provider stated in another answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated_until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockCause {
    RateLimit,
    SpentBalance,
    /// Only read from older ledgers, which blocked an account on evidence for up to 15 minutes.
    Suspect,
}

impl Block {
    pub(crate) fn covers(&self, target: Option<Target<'_>>) -> bool {
        let fits = |own: &Option<Arc<str>>, asked| own.is_none() || own.as_deref() == asked;
        fits(&self.model, target.map(|target| target.model))
            && fits(&self.endpoint, target.map(|target| target.endpoint))
    }

    /// Only a usage reading asked for after this can end the block.
    pub fn last_refused_at(&self) -> Timestamp {
        self.confirmed_at.unwrap_or(self.since)
    }

    /// It is for a spent balance, and the provider stated no end.
    pub(super) fn has_guessed_end(&self) -> bool {
        self.cause == BlockCause::SpentBalance
            && self.until == time::after(self.since, UNSTATED_BALANCE_BLOCK)
    }

    /// The provider has not refused for `pause`. Few have a free call that shows a balance, but a refused
    /// call costs nothing either.
    pub fn may_be_topped_up(&self, pause: Duration, now: Timestamp) -> bool {
        self.has_guessed_end()
            && self.stated_until <= Some(now)
            && (time::after(self.last_refused_at(), pause)..self.until).contains(&now)
    }

    pub const fn kind(&self) -> Kind {
        match self.cause {
            BlockCause::RateLimit | BlockCause::Suspect => Kind::SubscriptionUnavailable,
            BlockCause::SpentBalance => Kind::ProviderQuotaExhausted,
        }
    }
}

impl Record {
    /// The last sign-in's failure, unless the credential has been renewed since that attempt began.
    pub fn current_sign_in_failure(&self) -> Option<(&SignInAttempt, &SignInFailure)> {
        let attempt = self.sign_ins.last_attempt.as_ref()?;
        let stands = self.credential.renewed_at < Some(attempt.began);
        Some((attempt, attempt.failure.as_ref().filter(|_| stands)?))
    }

    pub fn blocks_in_force(&self, now: Timestamp) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.until > now)
    }

    /// The longest block on `target`. With no target, only account-wide blocks count.
    pub fn block_on(&self, target: Option<Target<'_>>, now: Timestamp) -> Option<&Block> {
        self.blocks_in_force(now)
            .filter(|block| block.covers(target))
            .max_by_key(|block| block.until)
    }

    /// The times of the past events that blocks and backoffs are measured from.
    pub(super) fn event_times(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let status = &mut self.credential;
        let sign_ins = &mut self.sign_ins;
        let attempt = sign_ins.last_attempt.iter_mut();
        let blocks = self.blocks.iter_mut();
        blocks
            .flat_map(|block| block.confirmed_at.iter_mut().chain([&mut block.since]))
            .chain(
                status
                    .rejection
                    .as_mut()
                    .map(|rejection| &mut rejection.since),
            )
            .chain(&mut status.renewed_at)
            .chain(attempt.flat_map(|attempt| [&mut attempt.began, &mut attempt.ended]))
            .chain(sign_ins.last_run.as_mut().map(|run| &mut run.at))
            .chain(
                self.windows
                    .iter_mut()
                    .map(|window| &mut window.recorded_at),
            )
    }

    /// Adds the block and returns true. If one of the same scope and cause already lasts as long,
    /// only confirms that one.
    pub(super) fn add_block(&mut self, block: Block) -> bool {
        let alike = |other: &Block| {
            other.model == block.model
                && other.endpoint == block.endpoint
                && other.cause == block.cause
        };
        let stated = |it: &Block| {
            if it.has_guessed_end() {
                it.stated_until
            } else {
                Some(it.until)
            }
        };
        let all = self
            .blocks
            .iter()
            .filter(|other| alike(other))
            .chain([&block]);
        let stated_until = all
            .filter_map(stated)
            .filter(|until| *until > block.since)
            .max();
        let outlasts = |other: &&mut Block| alike(other) && other.until >= block.until;
        if let Some(longer) = self.blocks.iter_mut().find(outlasts) {
            longer.confirmed_at = Some(block.since.max(longer.last_refused_at()));
            longer.stated_until = stated_until.filter(|_| longer.has_guessed_end());
            return false;
        }
        self.blocks
            .retain(|other| other.until > block.since && !alike(other));
        if self.blocks.len() >= MAX_BLOCKS {
            self.blocks
                .sort_by_key(|block| (block.model.is_none(), block.until));
            self.blocks.remove(0);
        }
        self.blocks.push(Block {
            stated_until: stated_until.filter(|_| block.has_guessed_end()),
            ..block
        });
        true
    }
}
