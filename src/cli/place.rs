//! The flags that choose a cluster and a namespace.

use super::values;
use crate::cluster::Connection;

// As with kubectl, these may stand before the command or after it.
#[derive(clap::Args)]
pub struct Place {
    /// The namespace [default: the context's]
    #[arg(long, short, global = true, value_parser = values::dns_name, help_heading = "Connection")]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub connection: Connection,
}
