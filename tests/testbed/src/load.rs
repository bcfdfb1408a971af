//! A constant stream of requests, and what became of each.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};

/// With more than one, a request that hangs does not pause the load.
const CLIENTS: u32 = 2;
const REQUESTS_PER_SECOND: u32 = 80;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Answer {
    pub at: DateTime<Utc>,
    /// The body of a reply with the status 200, or what went wrong.
    pub outcome: Result<String, String>,
}

#[derive(Default)]
struct Shared {
    answers: Mutex<Vec<Answer>>,
    stopped: AtomicBool,
    required: String,
}

/// It never retries a request, so every failure that a user would see is counted.
pub struct Load {
    shared: Arc<Shared>,
    clients: Vec<JoinHandle<()>>,
}

impl Load {
    /// A reply whose head lacks `required`, in lower case, counts as a failure.
    pub fn start(address: SocketAddr, host: &str, required: &str) -> Load {
        let shared = Arc::new(Shared {
            required: required.to_owned(),
            ..Shared::default()
        });
        let client = |_| {
            let (shared, host) = (shared.clone(), host.to_owned());
            thread::spawn(move || shared.send_until_stopped(address, &host))
        };
        Load {
            clients: (0..CLIENTS).map(client).collect(),
            shared,
        }
    }

    /// Sends a single request, and returns the body of a reply with the status 200.
    pub fn request(address: SocketAddr, host: &str) -> Result<String> {
        Ok(Load::exchange(address, &format!("Host: {host}"))?.1)
    }

    /// As [`Load::request`], with these lines of headers. It returns the reply's head as well.
    pub fn exchange(address: SocketAddr, headers: &str) -> Result<(String, String)> {
        let mut stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        // In HTTP/1.0 the body is never chunked, and ends with the connection.
        stream.write_all(format!("GET / HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        let (head, body) = reply
            .split_once("\r\n\r\n")
            .with_context(|| format!("the reply is cut short: {reply:?}"))?;
        let (status, body) = (head.split(' ').nth(1).unwrap_or_default(), body.trim());
        ensure!(status == "200", "{status} {body}");
        ensure!(!body.is_empty(), "the reply has no body");
        Ok((head.to_lowercase(), body.to_owned()))
    }

    /// How many requests have ended so far.
    pub fn count(&self) -> usize {
        self.shared.answers().len()
    }

    /// The answers after the first `skipped`, in the order in which they came.
    pub fn answers_after(&self, skipped: usize) -> Vec<Answer> {
        self.shared.answers()[skipped..].to_vec()
    }

    /// Waits for the requests that are in flight.
    pub fn stop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        for client in self.clients.drain(..) {
            client.join().expect("a client panicked");
        }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Shared {
    fn send_until_stopped(&self, address: SocketAddr, host: &str) {
        let period = Duration::from_secs(1) * CLIENTS / REQUESTS_PER_SECOND;
        while !self.stopped.load(Ordering::Relaxed) {
            let began = Instant::now();
            let outcome = match Load::exchange(address, &format!("Host: {host}")) {
                Ok((head, body)) if head.contains(&self.required) => Ok(body),
                Ok(_) => Err(format!("the reply lacks {}", self.required)),
                Err(error) => Err(format!("{error:#}")),
            };
            let at = Utc::now();
            self.answers().push(Answer { at, outcome });
            thread::sleep(period.saturating_sub(began.elapsed()));
        }
    }

    fn answers(&self) -> MutexGuard<'_, Vec<Answer>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
