//! Lets the sweeps of several kernels prepare side by side, and use the GPU one after another.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// A place in line. The order matters: a fault ends the GPU's work, so it must spoil no earlier kernel's.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// How many have had their turn.
    ended: Arc<(Mutex<usize>, Condvar)>,
    place: usize,
}

/// Ends a turn when it is dropped, once those before it have ended.
pub struct HeldTurn(pub Turn);

impl Turn {
    /// A place in the same line, from 0. Each must be taken once.
    pub fn take(&self, place: usize) -> HeldTurn {
        HeldTurn(Turn { ended: self.ended.clone(), place })
    }

    pub fn wait(&self) {
        let (ended, changed) = &*self.ended;
        drop(
            changed.wait_while(ended.lock().unwrap_or_else(PoisonError::into_inner), |ended| {
                *ended < self.place
            }),
        );
    }
}

impl Drop for HeldTurn {
    fn drop(&mut self) {
        self.0.wait();
        let (ended, changed) = &*self.0.ended;
        *ended.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        changed.notify_all();
    }
}
