//! State that must come through changes of the roster, callers that leave, bad disks and bad clocks.

mod roster_changes;
