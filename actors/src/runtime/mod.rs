//! The ractor shells around the rules. They send each other messages, so they are one module.

mod account;
mod actors;
mod address;
mod maintenance;
mod pool;
mod supervisor;
mod system;

pub use self::{
    account::Lease,
    actors::{Actors, StartError},
    maintenance::SignInStart,
    system::Settings,
};
