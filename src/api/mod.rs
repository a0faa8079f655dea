//! The HTTP front door. It only reads the log; `docs/api.md` describes it.

mod guard;
mod problem;
mod routes;
mod server;
#[cfg(test)]
mod tests;

pub use server::{ServeError, Server, serve};

pub use crate::config::DEFAULT_API_ADDRESS as DEFAULT_ADDRESS;
