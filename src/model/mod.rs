//! The vocabulary: what a cluster holds, what tidelog may conclude about it, and what it may do.
//!
//! These types are also the stored format. A field's or variant's `#[n(..)]` number is never changed or
//! reused, and a field added to a released type must be an `Option` or have a default.

mod action;
mod advice;
mod brake;
mod consolidation;
mod decision;
mod group;
mod headroom;
mod labels;
mod memory;
mod node;
mod object;
mod pod;
mod policy;
mod resources;
mod storage;
mod text;
mod time;
mod verdict;

pub use action::*;
pub use advice::*;
pub use brake::*;
pub use consolidation::*;
pub use decision::*;
pub use group::*;
pub use headroom::*;
pub use labels::*;
pub use memory::*;
pub use node::*;
pub use object::*;
pub use pod::*;
pub use policy::*;
pub use resources::*;
pub use storage::*;
pub use text::*;
pub use time::*;
pub use verdict::*;

/// Such a field is left out of a record, which so stays what builds without the field wrote.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
