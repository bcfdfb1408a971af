//! Remembers what a registry must not be asked again yet, whichever tag it is for.
//!
//! A registry locks an account after a few wrong passwords, and a stream may have 1,000 tags.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::Error;
use super::keyring::Login;
use crate::egress;

const FIRST_LOGIN_HOLD: Duration = Duration::from_secs(5 * 60);
const LONGEST_LOGIN_HOLD: Duration = Duration::from_secs(60 * 60);

/// Holds are by namespace, so that no tenant can cause one for another.
#[derive(Default)]
pub struct Holds {
    hasher: RandomState,
    holds: Mutex<HashMap<Key, Hold>>,
}

/// A hash of a namespace, a registry and a login, so that no password is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

struct Hold {
    error: Error,
    length: Duration,
    until: Instant,
}

impl Holds {
    pub fn key(&self, namespace: &str, registry: &str, logins: &[&Login]) -> Key {
        let logins: Vec<_> = logins.iter().map(|login| login.header()).collect();
        Key(self.hasher.hash_one((namespace, registry, logins)))
    }

    /// Runs `import`, unless the registry has asked for a wait that is not over.
    pub async fn obeying_retry_after<T>(
        &self,
        key: Key,
        import: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        if let Some(hold) = self.holds.lock().get(&key)
            && let Some(left) = hold.until.checked_duration_since(Instant::now())
        {
            return Err(with_retry_after(hold.error.clone(), left));
        }
        let result = import.await;
        if let Err(error) = &result
            && let Some(wait) = error.retry_after()
        {
            self.hold(key, error, wait);
        }
        result
    }

    /// Runs `attempt`, unless the registry has lately rejected its login.
    pub async fn sparing_login<T>(
        &self,
        key: Key,
        attempt: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut length = FIRST_LOGIN_HOLD;
        if let Some(hold) = self.holds.lock().get_mut(&key) {
            if Instant::now() < hold.until {
                return Err(hold.error.clone());
            }
            // Other imports go on waiting while this one finds out.
            hold.until = Instant::now() + FIRST_LOGIN_HOLD;
            length = (2 * hold.length).min(LONGEST_LOGIN_HOLD);
        }
        let result = attempt.await;
        match &result {
            Err(error @ Error::WrongPassword(_)) => self.hold(key, error, length),
            Err(Error::Egress(_)) => {}
            _ => drop(self.holds.lock().remove(&key)),
        }
        result
    }

    fn hold(&self, key: Key, error: &Error, length: Duration) {
        let now = Instant::now();
        let mut holds = self.holds.lock();
        // Doing this only when the map would have to grow keeps the cost linear.
        if holds.len() == holds.capacity() {
            holds.retain(|_, hold| now < hold.until + LONGEST_LOGIN_HOLD);
            let in_use = holds.len();
            holds.reserve(in_use);
        }
        let (error, until) = (error.clone(), now + length);
        holds.insert(
            key,
            Hold {
                error,
                length,
                until,
            },
        );
    }
}

fn with_retry_after(mut error: Error, left: Duration) -> Error {
    if let Error::Egress(egress::Error::RateLimited(_, wait) | egress::Error::Failing(_, wait)) =
        &mut error
    {
        *wait = Some(left);
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_rejected_login_is_tried_ever_more_seldom_until_it_works() {
        let holds = Holds::default();
        let key = holds.key("shop", "quay.io", &[]);
        let mut tried_at = vec![];
        for minute in 0..200 {
            let attempt = async {
                tried_at.push(minute);
                match minute {
                    0..190 => Err(Error::WrongPassword("quay.io".to_owned())),
                    _ => Ok(()),
                }
            };
            assert_eq!(
                holds.sparing_login(key, attempt).await.is_ok(),
                minute >= 195
            );
            tokio::time::advance(Duration::from_secs(60)).await;
        }
        assert_eq!(tried_at, [0, 5, 15, 35, 75, 135, 195, 196, 197, 198, 199]);
    }
}
