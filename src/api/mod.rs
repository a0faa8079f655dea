//! The HTTP front door. It only reads the log; `docs/api.md` describes it.

mod catalog;
mod client;
mod console;
mod guard;
mod jobs;
mod openapi;
mod operation;
mod problem;
mod readers;
mod reply;
mod routes;
mod server;
mod stream;
#[cfg(test)]
mod tests;

pub use catalog::{CATALOG, TOPICS};
pub use client::Client;
pub use operation::Operation;
pub use reply::{Format, Render, Reply};
pub use server::{ServeError, Server, serve};

pub use crate::config::DEFAULT_API_ADDRESS as DEFAULT_ADDRESS;
