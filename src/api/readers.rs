//! The bounds on what questions may cost.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use tokio::{runtime::Handle, sync::Semaphore};

use super::problem::Problem;
use crate::{audit::AuditError, store::Reader};

const CONCURRENT_READS: usize = 2;
/// How long a request may wait for its turn, and then how long it may read.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Readers {
    reader: Reader,
    turns: Arc<Semaphore>,
}

impl Readers {
    pub fn new(reader: Reader) -> Self {
        Self { reader: reader.giving_up_after(PATIENCE), turns: Semaphore::new(CONCURRENT_READS).into() }
    }

    /// The read has a thread of its own, and keeps its turn until it ends, even if the client has left.
    pub async fn read<T: Send + 'static>(
        self,
        read: impl AsyncFnOnce(Reader) -> Result<T, AuditError> + Send + 'static,
    ) -> Result<T, Problem> {
        let Ok(Ok(turn)) = tokio::time::timeout(PATIENCE, self.turns.acquire_owned()).await else {
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many reads are under way: try again"));
        };
        let result = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            Handle::current().block_on(read(self.reader))
        });
        Ok(result.await.map_err(Problem::internal)??)
    }
}
