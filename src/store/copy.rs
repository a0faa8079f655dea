//! A copy of a log as it is at one moment, in a file or a database. The log may be in use.

use std::path::Path;

use futures::TryStreamExt;

use super::{
    Connection, Head, Location, Position, Reader, StoreError, Trouble, View, batch, facts, footprint, holds, index,
    rows::TABLES,
    sql::{Cells, Sql, sql},
};

/// One statement inserts no more than either.
const MAX_ROWS: usize = 256;
const MAX_BYTES: usize = 4 << 20;

/// Returns the copy's head. A file appears only once it is whole, and a database is filled in one commit.
pub async fn copy(from: &Reader, to: impl AsRef<Path>) -> Result<Head, StoreError> {
    let to = Location::at(to).map_err(|error| StoreError { location: "to be written".into(), ..error })?;
    let Some(path) = to.file() else { return copy_into(from, &to).await };
    let failed = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => to.blame(Trouble::Occupied),
        _ => to.blame(error.into()),
    };
    if path.exists() {
        return Err(to.blame(Trouble::Occupied));
    }
    let beside = std::path::absolute(path).map_err(failed)?.with_file_name("");
    let folder = tempfile::Builder::new().prefix(".tidelog").tempdir_in(&beside).map_err(failed)?;
    let draft = folder.path().join("draft");
    let is_about_draft = |error: &StoreError| Path::new(&error.location) == draft;
    let copied = copy_into(from, &Location::at(&draft)?).await;
    let head = copied.map_err(|error| if is_about_draft(&error) { to.blame(error.trouble) } else { error })?;
    tempfile::TempPath::try_from_path(&draft)
        .map_err(failed)?
        .persist_noclobber(path)
        .map_err(|it| failed(it.error))?;
    std::fs::File::open(beside).and_then(|folder| folder.sync_all()).map_err(failed)?;
    Ok(head)
}

enum Failed {
    Reading(Trouble),
    Writing(Trouble),
}

async fn copy_into(from: &Reader, to: &Location) -> Result<Head, StoreError> {
    let read = async |view: &mut View| match transfer(view, to).await {
        Ok(head) => Ok(Ok(head)),
        Err(Failed::Reading(trouble)) => Err(trouble),
        Err(Failed::Writing(trouble)) => Ok(Err(to.blame(trouble))),
    };
    from.read(read).await?
}

async fn transfer(view: &mut View, to: &Location) -> Result<Head, Failed> {
    let mut target = vacant(to, view).await.map_err(Failed::Writing)?;
    view.connection.begin_snapshot().await.map_err(Failed::Reading)?;
    let head = Head::at(&mut view.connection, view.meta.cluster, Position::MAX).await.map_err(Failed::Reading)?;
    let mut tables = TABLES.map(|table| (table.name, table.columns)).to_vec();
    tables.extend([("batches", batch::COLUMNS), ("stretches", index::COLUMNS), ("facts", facts::COLUMNS)]);
    tables.push(("meta", "format, cluster, epoch, watched_until"));
    if view.meta.has_retention() {
        tables.extend([("footprints", footprint::COLUMNS), ("holds", holds::COLUMNS)]);
    }
    for (table, columns) in tables {
        let mut rows = sql(format!("SELECT {columns} FROM {table}")).stream(&mut view.connection);
        loop {
            let (mut chunk, mut bytes) = (Vec::new(), 0);
            while chunk.len() < MAX_ROWS
                && bytes < MAX_BYTES
                && let Some(Cells(row)) = rows.try_next().await.map_err(Failed::Reading)?
            {
                bytes += row.iter().map(|value| value.bytes().len()).sum::<usize>();
                chunk.push(row);
            }
            let count @ 1.. = chunk.len() else { break };
            let insert = Sql::insert(&target, table, columns, chunk).cached(count == MAX_ROWS);
            insert.run(&mut target).await.map_err(Failed::Writing)?;
        }
    }
    target.commit().await.map_err(Failed::Writing)?;
    target.close().await.map_err(Failed::Writing)?;
    Ok(head)
}

/// Begins to write a place that has no record. That may be one that an earlier copy did not get to fill.
async fn vacant(location: &Location, source: &View) -> Result<Connection, Trouble> {
    match View::open(location).await {
        Ok((view, _)) => view.close().await,
        Err(Trouble::Missing) => {}
        Err(Trouble::NotALog) => return Err(Trouble::Occupied),
        Err(trouble) => return Err(trouble),
    }
    let mut connection = location.open_to_write(true).await?;
    connection.migrate(super::writer::found(source.meta.cluster)).await?;
    connection.begin_write().await?;
    // A writer has raised the epoch, even if it has appended nothing yet.
    match sql("DELETE FROM meta WHERE epoch = 0").run(&mut connection).await? {
        0 => Err(Trouble::Occupied),
        _ => Ok(connection),
    }
}
