//! Would kube-scheduler put this pod on that node, and if not, why.
//!
//! An [`Index`] holds nodes and the pods on them. Describe a node with [`Index::set_node`], put pods on it with
//! [`Index::place`], and ask with [`Index::check`]. Between [`Index::fork`] and [`Index::revert`] every change
//! is undone again, so trying a placement costs what it changes.
//!
//! Pods are interned by template and nodes by class, so what does not depend on other pods is worked out once
//! for each pair. Affinity and spread read counters by topology domain, which are built on first use and then
//! kept current. Ids follow arrival order: never store them, or break a tie by them.

mod check;
mod counters;
mod hosts;
mod index;
mod usage;
mod volumes;

pub use check::Shape;
pub use hosts::Blueprint;
pub use index::{Fork, Index, NodeId, Tenant};
pub use usage::Usage;
pub use volumes::Storage;

#[cfg(test)]
mod tests;
