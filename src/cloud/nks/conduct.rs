//! Checks on two things that Naver does not document: whether a pool's count is its target while it grows, and
//! whether deleting a node lowers it.

use super::api::NodePool;
use crate::cloud::native::Instance;

#[derive(Default)]
pub struct Conduct {
    last_write: Option<Write>,
    /// The pool replaced a node that was deleted, so removing one gains nothing.
    pub replaces_nodes: bool,
    pub count: u32,
}

pub enum Write {
    Resize { to: u32 },
    Removal { node: String, count_before: u32 },
}

impl Conduct {
    pub fn wrote(&mut self, write: Write) {
        self.last_write = Some(write);
    }

    /// Returns the pool's target.
    pub fn read(&mut self, pool: &NodePool, instances: &[Instance]) -> u32 {
        self.count = pool.node_count;
        match &self.last_write {
            Some(Write::Resize { to }) if pool.status == "NODE_SCALE_OUT" => return self.count.max(*to),
            Some(Write::Resize { to }) if self.count == *to => self.last_write = None,
            Some(Write::Removal { count_before, .. }) if self.count < *count_before => self.last_write = None,
            // A count that has not fallen may only be late, but not once the pool is full again without the node.
            Some(Write::Removal { node, count_before }) => {
                let is_full = pool.status == "RUN" && instances.len() >= *count_before as usize;
                self.replaces_nodes |= is_full && instances.iter().all(|instance| instance.handle != *node);
            }
            _ => {}
        }
        self.count
    }
}
