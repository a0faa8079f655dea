//! Every kind of file in `docs/files.md`, through the binary.

mod kinds;
mod limits;
mod mistakes;
mod saved;
