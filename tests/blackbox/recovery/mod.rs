//! State that must come through changes of the roster, callers that leave, bad disks and bad clocks.

mod admin_actions;
mod journal_file;
mod roster_changes;
mod stopping;
mod wrong_clock;
