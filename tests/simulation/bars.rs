//! When an account must get no call, worked out from the provider's answers and the operator's
//! orders, and not from what the actors believe.

use brama_actors::Candidate;
use jiff::Timestamp;

#[derive(Default)]
pub struct Bars {
    bars: Vec<Bar>,
    /// An edit that lifts blocks is under way, so one that is reported now may go with them.
    lifting: bool,
    raised: u32,
}

#[derive(Debug)]
pub struct Bar {
    number: u32,
    cause: Cause,
    until: Timestamp,
    /// The actors have been told, so it binds the next request.
    told: bool,
    /// A refusal or an operator's order has returned since, so it survives a restart.
    acknowledged: bool,
}

#[derive(Debug, PartialEq)]
pub enum Cause {
    /// For one endpoint and model, or all.
    Block(Option<Candidate>),
    Retirement,
}

impl Bars {
    pub fn raise(&mut self, cause: Cause, until: Timestamp) -> u32 {
        self.raised += 1;
        if !self.lifting {
            self.bars.push(Bar {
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
        self.numbered(number).for_each(|bar| bar.told = true);
    }

    pub fn acknowledge(&mut self, number: u32) {
        self.numbered(number)
            .for_each(|bar| bar.acknowledged = true);
    }

    fn numbered(&mut self, number: u32) -> impl Iterator<Item = &mut Bar> {
        self.bars.iter_mut().filter(move |bar| bar.number == number)
    }

    /// Those that bind a request which asks now.
    pub fn told(&self) -> impl Iterator<Item = u32> {
        self.bars
            .iter()
            .filter(|bar| bar.told)
            .map(|bar| bar.number)
    }

    pub fn against(&self, number: u32, asked: &Candidate, now: Timestamp) -> Option<&Bar> {
        let bar = self.bars.iter().find(|bar| bar.number == number)?;
        let spared = matches!(&bar.cause, Cause::Block(Some(other)) if other != asked);
        (now < bar.until && !spared).then_some(bar)
    }

    pub fn begin_lifting(&mut self) {
        self.lifting = true;
        self.bars.retain(|bar| bar.cause == Cause::Retirement);
    }

    pub fn end_lifting(&mut self) {
        self.lifting = false;
    }

    /// What is on its way to an account is lost when that is removed.
    pub fn remove(&mut self) {
        self.bars.retain(|bar| bar.told);
    }

    pub fn reinstate(&mut self) {
        self.bars.retain(|bar| bar.cause != Cause::Retirement);
    }

    pub fn restart(&mut self) {
        self.bars.retain(|bar| bar.acknowledged);
    }
}
