//! State that must come through changes of the roster, callers that leave, bad disks and bad clocks.

mod admin_actions;
mod roster_changes;
