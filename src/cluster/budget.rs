//! Shares an amount, such as of memory, so that no namespace can take it all.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A namespace may hold this many times what it leaves free. So the first to be greedy gets three
/// quarters, and the next three quarters of the rest.
const GREED: usize = 3;

#[derive(Clone)]
pub struct Budget(Arc<Mutex<Ledger>>);

struct Ledger {
    total: usize,
    used: usize,
    by_namespace: HashMap<String, usize>,
}

/// A part of a budget, which is given back when this is dropped.
pub struct Share {
    budget: Budget,
    namespace: String,
    amount: usize,
}

#[derive(Debug, PartialEq)]
pub struct Exhausted;

impl Budget {
    pub fn new(total: usize) -> Budget {
        Budget(Arc::new(Mutex::new(Ledger {
            total,
            used: 0,
            by_namespace: HashMap::new(),
        })))
    }

    pub fn take(&self, namespace: &str, amount: usize) -> Result<Share, Exhausted> {
        let mut share = Share {
            budget: self.clone(),
            namespace: namespace.to_owned(),
            amount: 0,
        };
        share.grow_to(amount)?;
        Ok(share)
    }
}

impl Share {
    /// Does nothing if it is that large already.
    pub fn grow_to(&mut self, amount: usize) -> Result<(), Exhausted> {
        if amount <= self.amount {
            return Ok(());
        }
        let more = amount - self.amount;
        let mut ledger = self.budget.0.lock();
        let held = ledger.by_namespace.get(&self.namespace).unwrap_or(&0) + more;
        let free = ledger.total.saturating_sub(ledger.used + more);
        if held > GREED * free {
            return Err(Exhausted);
        }
        ledger.used += more;
        ledger.by_namespace.insert(self.namespace.clone(), held);
        self.amount = amount;
        Ok(())
    }

    /// Does nothing if it is that small already.
    pub fn shrink_to(&mut self, amount: usize) {
        let less = self.amount.saturating_sub(amount);
        self.amount -= less;
        let mut ledger = self.budget.0.lock();
        ledger.used -= less;
        match ledger.by_namespace.get_mut(&self.namespace) {
            Some(held) if *held > less => *held -= less,
            _ => drop(ledger.by_namespace.remove(&self.namespace)),
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(budget: &Budget, namespace: &str) -> Vec<Share> {
        std::iter::from_fn(|| budget.take(namespace, 1).ok()).collect()
    }

    #[test]
    fn each_greedy_namespace_leaves_a_quarter_of_what_it_found() {
        let budget = Budget::new(64);
        let held = ["a", "b", "c"].map(|namespace| take_all(&budget, namespace));
        assert_eq!(held.each_ref().map(Vec::len), [48, 12, 3]);
        drop(held);
        assert!(budget.0.lock().by_namespace.is_empty());
        assert_eq!(take_all(&budget, "c").len(), 48);
    }

    #[test]
    fn a_share_that_cannot_grow_keeps_what_it_has() {
        let budget = Budget::new(64);
        let mut share = budget.take("a", 40).unwrap();
        assert_eq!(share.grow_to(49), Err(Exhausted));
        assert_eq!(take_all(&budget, "a").len(), 8);
        share.shrink_to(10);
        assert_eq!(take_all(&budget, "a").len(), 38);
    }
}
