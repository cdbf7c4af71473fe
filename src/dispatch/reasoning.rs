//! A 400 that may be about sealed reasoning which another account issued.

use brama_actors::{AccountId, Class, Fault};
use brama_protocol::reasoning::Foreign;

/// Whether leaving out the `foreign` reasoning may cure the fault. Where it cannot be left out, the
/// fault is made to say so.
pub(super) fn is_curable(
    fault: &mut Fault,
    account: &AccountId,
    foreign: impl FnOnce() -> Foreign,
) -> bool {
    if !matches!(fault.class, Class::BadRequest | Class::Doubtful) {
        return false;
    }
    match foreign() {
        Foreign::Nothing => false,
        Foreign::Removable(_) => true,
        Foreign::Compaction => {
            let explain = |said: &str| {
                format!(
                    "the request holds compacted history that account '{account}' did not issue \
                     and may be unable to read; resend the full history. The provider said: {said}"
                )
            };
            fault.message = explain(&fault.message).into();
            fault.for_caller = fault.for_caller.as_deref().map(|said| explain(said).into());
            false
        }
    }
}
