//! Brama's accounts, pool and maintenance.
//!
//! Each is a module of pure rules (state, event and time in; effects out), run by a thin ractor
//! shell in `runtime`.
//! Nothing here speaks HTTP, SQL or the file system: the outside world is behind [`ports`].
//!
//! A request carries a [`Walk`]. It asks [`Actors::next`] for a [`Lease`], calls the provider
//! itself, reports how that went, and asks again until it is served or handed a [`Refusal`].

mod account;
mod addresses;
mod deadline;
mod fault;
mod maintenance;
mod names;
mod pool;
pub mod ports;
mod refusal;
mod runtime;
mod supervision;
pub mod time;

pub use account::{
    AccountSpec, AwsKey, Block, BlockCause, CheckResult, Command, Credential, CredentialStatus,
    Evidence, Health, OverBudget, Presence, Record, RefreshError, Rejection, Renewal, Retirement,
    Unavailable, Urgency, UsageReadError, UsageReading, View, Window,
};
pub use addresses::{Address, Addresses};
pub use deadline::Deadline;
pub use fault::{Class, Fault, PlainRefusal, Scope};
pub use maintenance::{Progress, Revisions, Run, SignInAttempt, SignInFailure, SignIns, Wake};
pub use names::{AccountId, ProviderId, RequestId, Route, Target, TraceLink};
pub use pool::{
    Affinity, Availability, Candidate, Cause, Forecast, Outcome, Outlook, Plan, PlanKind,
    RouteStanding, Standing, Step, UndiscoveredAccount, Walk,
};
pub use refusal::{Fixer, Kind, Refusal};
pub use runtime::{Actors, Lease, Settings, SignInStart, StartError};
pub use supervision::Child;
