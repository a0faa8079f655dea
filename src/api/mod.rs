//! The HTTP front door. It only reads the log; `docs/api.md` describes it.

mod guard;
mod problem;
mod routes;
mod server;
#[cfg(test)]
mod tests;

pub use server::{ServeError, Server, serve};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8086";
