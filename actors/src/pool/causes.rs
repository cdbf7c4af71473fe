//! Everything that stood in a walk's way. Its refusal names only the most telling cause. Pure.

use std::iter::once;

use jiff::Timestamp;

use super::{Outcome, Walk, verdict::reauthorization};
use crate::{AccountId, Fixer, Kind, Refusal, View};

/// The accounts that did not serve for one reason.
pub struct Cause {
    pub kind: Kind,
    pub fixer: Fixer,
    pub recovery: &'static str,
    pub accounts: Vec<AccountId>,
    /// The soonest return among them.
    pub until: Option<Timestamp>,
}

/// Each account counts once. Those that a person must repair come first.
pub(crate) fn causes<'a>(
    walk: &Walk,
    accounts: impl Iterator<Item = &'a View>,
    now: Timestamp,
) -> Vec<Cause> {
    let mut causes = Vec::<Cause>::new();
    for view in accounts {
        let Some((kind, until)) = setback(walk, view, now) else {
            continue;
        };
        let alone = match kind {
            Kind::ReauthorizationRequired => reauthorization(String::new(), once(view)),
            kind => Refusal::new(kind, ""),
        };
        let (fixer, recovery) = (alone.fixer, alone.recovery());
        let id = view.spec.id.clone();
        match causes
            .iter_mut()
            .find(|it| (it.kind, it.recovery) == (kind, recovery))
        {
            Some(cause) => {
                cause.accounts.push(id);
                cause.until = cause.until.into_iter().chain(until).min();
            }
            None => causes.push(Cause {
                kind,
                fixer,
                recovery,
                accounts: vec![id],
                until,
            }),
        }
    }
    causes.sort_by_key(|cause| cause.fixer != Fixer::Person);
    causes
}

/// What the walk last met at the account, or else what keeps the account from all of its routes.
fn setback(walk: &Walk, view: &View, now: Timestamp) -> Option<(Kind, Option<Timestamp>)> {
    let candidates = walk.plan.candidates.iter();
    let usable =
        candidates.filter(|it| it.route.provider == view.spec.provider && walk.admits(it, view));
    let obstacles: Option<Vec<_>> = usable
        .map(|it| view.unavailable(Some(it.target()), now))
        .collect();
    let obstacle = obstacles.and_then(|all| all.into_iter().next());
    let step = walk
        .steps()
        .iter()
        .rfind(|step| step.account == view.spec.id);
    match step.map(|step| &step.outcome) {
        Some(Outcome::Failed(fault)) => Some((
            fault.kind(),
            obstacle.map_or(fault.reset, |why| why.ends_at()),
        )),
        Some(Outcome::Skipped(why)) => Some((why.kind(), why.ends_at())),
        None => obstacle.map(|why| (why.kind(), why.ends_at())),
    }
}
