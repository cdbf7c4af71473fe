//! A degraded account is called ahead of a healthy one only as a probe: when one is due, and alone.

use brama_actors::{AccountId, Candidate, View};
use jiff::Timestamp;

use crate::world::World;

/// Counts a probe until its outcome is known.
pub struct Probing(World, AccountId);

impl Probing {
    /// `steady` are the accounts that the request could choose freely among.
    pub fn check(
        world: &World,
        called: &AccountId,
        candidate: &Candidate,
        steady: &[&View],
        asked_at: Timestamp,
    ) -> Option<Self> {
        let mut state = world.state();
        let target = candidate.target();
        let now = state.now();
        let own = steady.iter().find(|view| view.spec.id == *called)?;
        let evidence = own.health.against(target, now)?;
        let is_healthy = |view: &&&View| {
            view.spec.provider == own.spec.provider
                && view.spec.max_concurrent.is_none()
                && [asked_at, now].into_iter().all(|at| {
                    view.unavailable(Some(target), at).is_none()
                        && view.health.against(target, at).is_none()
                })
        };
        let healthy = &steady.iter().find(is_healthy)?.spec.id;
        state.log("probe", called);
        if now < evidence.probe_at() {
            let how = format!("{called} before {healthy}");
            state.violates("a degraded account goes last", how);
        }
        // A pool that restarts, or an account that is added again, knows of no earlier probe.
        let has_forgotten = state.crashes > 0 || state.lines.iter().any(|it| it.what == "add");
        let running = &mut state.account(called).probes_running;
        *running += 1;
        if *running > 1 && !has_forgotten {
            state.violates("one request at a time probes", called);
        }
        Some(Self(world.clone(), called.clone()))
    }
}

impl Drop for Probing {
    fn drop(&mut self) {
        self.0.state().account(&self.1).probes_running -= 1;
    }
}
