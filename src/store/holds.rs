//! Times that retention leaves alone. They are no part of the record, so anyone who can write to the store may set one.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Connection, Location, StoreError, Trouble, View, sql};
use crate::model::Time;

pub const COLUMNS: &str = "id, since, until, reason";

/// A hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Kept {
    pub id: i64,
    pub since: Time,
    pub until: Time,
    pub reason: String,
}

impl Kept {
    pub fn touches(&self, since: Time, until: Time) -> bool {
        self.since <= until && since <= self.until
    }
}

/// Returns its id.
pub async fn hold(location: impl AsRef<Path>, since: Time, until: Time, reason: &str) -> Result<i64, StoreError> {
    let insert =
        format!("INSERT INTO holds ({COLUMNS}) SELECT coalesce(max(id), 0) + 1, $1, $2, $3 FROM holds RETURNING id");
    edit(location, async |connection| sql(insert).bind(since.0).bind(until.0).bind(reason).number(connection).await)
        .await
}

/// Returns whether there was such a hold.
pub async fn release(location: impl AsRef<Path>, id: i64) -> Result<bool, StoreError> {
    edit(location, async |connection| Ok(sql("DELETE FROM holds WHERE id = $1").bind(id).run(connection).await? > 0))
        .await
}

/// It does not take the log over, so a running writer goes on.
async fn edit<T>(
    location: impl AsRef<Path>,
    change: impl AsyncFnOnce(&mut Connection) -> Result<T, Trouble>,
) -> Result<T, StoreError> {
    let location = Location::at(location)?;
    let attempt = async {
        let (view, _) = View::open(&location).await?;
        let has_holds = view.meta.has_retention();
        view.close().await;
        if !has_holds {
            return Err(Trouble::Older);
        }
        let mut connection = location.open_to_write(false).await?;
        connection.begin_write().await?;
        let result = change(&mut connection).await?;
        connection.commit().await?;
        connection.close().await.map(|()| result)
    };
    attempt.await.map_err(|trouble| location.blame(trouble))
}

pub(super) async fn all(connection: &mut Connection) -> Result<Vec<Kept>, Trouble> {
    let rows = sql(format!("SELECT {COLUMNS} FROM holds ORDER BY id")).all(connection).await?;
    let hold = |(id, since, until, reason)| Kept { id, since: Time(since), until: Time(until), reason };
    Ok(rows.into_iter().map(hold).collect())
}

impl View {
    pub async fn holds(&mut self) -> Result<Vec<Kept>, Trouble> {
        if self.meta.has_retention() { all(&mut self.connection).await } else { Ok(Vec::new()) }
    }
}
