//! Loopback ports for servers that are started later.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the ephemeral range, so that no outgoing connection takes a port while its server is down.
const PORTS: Range<u16> = 20000..30000;

/// A free TCP port on 127.0.0.1. While this process lives, no other call in any process returns it.
pub fn free_port() -> Result<u16> {
    PORTS
        .into_iter()
        .find(|&port| reserve(port).is_ok())
        .with_context(|| format!("no loopback port in {PORTS:?} is free"))
}

/// Holds the UDP port of the same number, as a lock that the kernel releases on exit.
fn reserve(port: u16) -> std::io::Result<()> {
    let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))?;
    let probe = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    drop(probe);
    std::mem::forget(lock);
    Ok(())
}
