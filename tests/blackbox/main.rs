//! Brama seen from outside: the real binary, real sockets and a real ledger, with only the
//! outside services scripted.

#![cfg(unix)]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod support;

mod access;
mod admission;
mod bad_input;
mod blame;
mod blocks;
mod bounds;
mod check;
mod clouds;
mod completions;
mod configuration;
mod conversations;
mod credentials;
mod departures;
mod edge;
mod envelopes;
mod expiry;
mod exported_addresses;
mod failover;
mod first_run;
mod fleet;
mod framing;
mod guidance;
mod identities;
mod import;
mod lifecycle;
mod live_check;
mod login;
mod manual;
mod media;
mod models;
mod money;
mod openapi;
mod operating;
mod other_paths;
mod pass_through;
mod places;
mod precedence;
mod provider_answers;
mod quota;
mod recovery;
mod redaction;
mod reload;
mod reload_midway;
mod renewal;
mod report;
mod routing;
mod run;
mod selectors;
mod slips;
mod stored;
mod stored_state;
mod streams;
mod supervision;
mod tls;
mod token_deadline;
mod traces;
mod translation;
mod vendors;
mod waiting;
