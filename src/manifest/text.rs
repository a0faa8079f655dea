//! The text of a file, however it was saved. `docs/files.md` states the limits.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytes;

use super::ManifestError;

/// The most that a kind of file may hold, in MiB.
#[derive(Clone, Copy)]
pub struct SizeLimit(u64);

impl SizeLimit {
    pub const ORDINARY: Self = Self(16);
    /// `kubectl get -o json` writes 10 to 20 kB for a pod, and a cluster may have 150,000.
    pub const DUMP: Self = Self(4096);

    fn bytes(self) -> u64 {
        self.0 << 20
    }

    fn refusal(self) -> ManifestError {
        ManifestError::new(format!("is over the limit of {} MiB", self.0))
    }

    pub fn read_file(self, path: &Path) -> Result<String, ManifestError> {
        let file = File::open(path).map_err(unreadable)?;
        match file.metadata().map_err(unreadable)?.len() {
            size if size > self.bytes() => Err(self.refusal()),
            size => self.read(file, size as usize),
        }
    }

    pub fn read_binary(self, path: &Path) -> Result<Vec<u8>, ManifestError> {
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(self.bytes() + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
        if bytes.len() as u64 > self.bytes() { Err(self.refusal()) } else { Ok(bytes) }
    }

    pub fn read_standard_input(self) -> Result<String, ManifestError> {
        self.read(io::stdin(), 0)
    }

    fn read(self, source: impl Read, expected_size: usize) -> Result<String, ManifestError> {
        let (mut source, mut bytes) = (source.take(self.bytes() + 1), Vec::new());
        bytes.try_reserve_exact(expected_size).map_err(|error| unreadable(error.into()))?;
        DecodeReaderBytes::new(&mut source).read_to_end(&mut bytes).map_err(unreadable)?;
        if source.limit() == 0 {
            return Err(self.refusal());
        }
        String::from_utf8(bytes).map_err(|error| {
            let line = 1 + line_ends(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            ManifestError::at(line, "this is not UTF-8 text; save the file as UTF-8")
        })
    }
}

pub(super) fn line_ends(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}

fn unreadable(error: io::Error) -> ManifestError {
    ManifestError::new(format!("cannot be read: {error}"))
}
