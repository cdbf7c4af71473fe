//! A 400 that may be about sealed reasoning which another account issued.

use brama_actors::{AccountId, Class, Fault};
use brama_protocol::reasoning::Foreign;

/// Whether a retry without the `foreign` reasoning may succeed. If that reasoning cannot be
/// removed, the fault's message is extended to explain it.
pub(super) fn may_succeed_without_foreign(
    fault: &mut Fault,
    account: &AccountId,
    foreign: impl FnOnce() -> Foreign,
) -> bool {
    if !matches!(fault.class, Class::BadRequest | Class::Ambiguous400) {
        return false;
    }
    match foreign() {
        Foreign::Nothing => false,
        Foreign::Removable(_) => true,
        Foreign::Compaction => {
            let explain = |text: &str| {
                format!(
                    "the request holds compacted history that account '{account}' did not issue \
                     and may be unable to read; resend the full history. The provider said: {text}"
                )
            };
            fault.message = explain(&fault.message).into();
            fault.for_caller = fault.for_caller.as_deref().map(|text| explain(text).into());
            false
        }
    }
}
