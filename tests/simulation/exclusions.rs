//! When an account must get no call, worked out from the provider's answers and the operator's
//! commands, and not from what the actors believe.

use brama_actors::Candidate;
use jiff::Timestamp;

#[derive(Default)]
pub struct Exclusions {
    exclusions: Vec<Exclusion>,
    /// An edit that lifts blocks is under way, so one that is reported now may go with them.
    lifting: bool,
    raised: u32,
}

#[derive(Debug)]
pub struct Exclusion {
    number: u32,
    cause: Cause,
    until: Timestamp,
    /// The actors have been told, so it applies to the next request.
    told: bool,
    /// A refusal or an operator's command has returned since, so it must survive a restart.
    acknowledged: bool,
}

#[derive(Debug, PartialEq)]
pub enum Cause {
    /// For one endpoint and model, or all.
    Block(Option<Candidate>),
    Retirement,
}

impl Exclusions {
    pub fn raise(&mut self, cause: Cause, until: Timestamp) -> u32 {
        self.raised += 1;
        if !self.lifting {
            self.exclusions.push(Exclusion {
                number: self.raised,
                cause,
                until,
                told: false,
                acknowledged: false,
            });
        }
        self.raised
    }

    pub fn tell(&mut self, number: u32) {
        self.numbered(number)
            .for_each(|exclusion| exclusion.told = true);
    }

    pub fn acknowledge(&mut self, number: u32) {
        self.numbered(number)
            .for_each(|exclusion| exclusion.acknowledged = true);
    }

    fn numbered(&mut self, number: u32) -> impl Iterator<Item = &mut Exclusion> {
        self.exclusions
            .iter_mut()
            .filter(move |exclusion| exclusion.number == number)
    }

    /// The exclusions that apply to a request which asks now.
    pub fn told(&self) -> impl Iterator<Item = u32> {
        self.exclusions
            .iter()
            .filter(|exclusion| exclusion.told)
            .map(|exclusion| exclusion.number)
    }

    pub fn against(&self, number: u32, asked: &Candidate, now: Timestamp) -> Option<&Exclusion> {
        let exclusion = self
            .exclusions
            .iter()
            .find(|exclusion| exclusion.number == number)?;
        let spared = matches!(&exclusion.cause, Cause::Block(Some(other)) if other != asked);
        (now < exclusion.until && !spared).then_some(exclusion)
    }

    pub fn begin_lifting(&mut self) {
        self.lifting = true;
        self.exclusions
            .retain(|exclusion| exclusion.cause == Cause::Retirement);
    }

    pub fn end_lifting(&mut self) {
        self.lifting = false;
    }

    /// Removing an account loses the failures that are still on their way to it.
    pub fn remove(&mut self) {
        self.exclusions.retain(|exclusion| exclusion.told);
    }

    pub fn reinstate(&mut self) {
        self.exclusions
            .retain(|exclusion| exclusion.cause != Cause::Retirement);
    }

    pub fn restart(&mut self) {
        self.exclusions.retain(|exclusion| exclusion.acknowledged);
    }
}
