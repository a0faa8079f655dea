//! Events and time in; appends, commands and the next wake-up out.

mod io;

pub use io::*;
