//! The requests that wait for one provider's full accounts. Clients take turns, so that a busy one
//! cannot keep a light one out. Pure.

use std::collections::VecDeque;

use super::Ticket;

/// One lane per client, oldest request first. The first lane has the next turn, and none is empty.
#[derive(Default)]
pub(super) struct WaitQueue(VecDeque<VecDeque<Ticket>>);

impl WaitQueue {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Past `capacity`, gives back the newest request of the client that has most waiting.
    pub fn push(&mut self, ticket: Ticket, capacity: usize) -> Option<Ticket> {
        let client = &ticket.walk.plan.client;
        let is_own = |lane: &VecDeque<Ticket>| {
            lane.front()
                .is_some_and(|first| first.walk.plan.client == *client)
        };
        let own = self.0.iter().position(is_own).unwrap_or_else(|| {
            self.0.push_back(VecDeque::new());
            self.0.len() - 1
        });
        self.0[own].push_back(ticket);
        if self.0.iter().map(VecDeque::len).sum::<usize>() <= capacity {
            return None;
        }
        let longest = (0..self.0.len()).max_by_key(|at| (self.0[*at].len(), *at == own))?;
        let surplus = self.0[longest].pop_back();
        self.0.retain(|lane| !lane.is_empty());
        surplus
    }

    /// Offers requests round-robin while `keep_going` returns true. One that `offer` gives back
    /// keeps its place, and its client keeps its turn.
    pub fn serve(
        &mut self,
        keep_going: impl Fn() -> bool,
        mut offer: impl FnMut(Ticket) -> Option<Ticket>,
    ) {
        // Each lane, with how many at its head have been given back.
        let mut turns: VecDeque<_> = self.0.drain(..).map(|lane| (lane, 0)).collect();
        while keep_going()
            && let Some((lane, passed)) = turns.front_mut()
        {
            match lane.remove(*passed).map(&mut offer) {
                None => self.0.extend(turns.pop_front().map(|(lane, _)| lane)),
                Some(None) => turns.rotate_left(1),
                Some(Some(ticket)) => {
                    lane.insert(*passed, ticket);
                    *passed += 1;
                }
            }
        }
        self.0.extend(turns.into_iter().map(|(lane, _)| lane));
        self.0.retain(|lane| !lane.is_empty());
    }
}
