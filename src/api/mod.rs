//! The HTTP front door. It only reads the log; `docs/api.md` describes it.

mod catalog;
mod client;
mod console;
mod guard;
mod jobs;
mod openapi;
mod operation;
mod problem;
mod range;
mod readers;
mod reply;
mod routes;
mod server;
mod stream;
#[cfg(test)]
mod tests;
mod tls;

pub use catalog::{CATALOG, TOPICS};
pub use client::{Address, Client};
pub use operation::Operation;
pub use reply::{Format, Render, Reply};
pub use server::{Lock, ServeError, Server, serve, serve_with};

pub use crate::config::DEFAULT_API_ADDRESS as DEFAULT_ADDRESS;
