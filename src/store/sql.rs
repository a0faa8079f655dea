//! Statements and connections, so that each statement is written once for SQLite and Postgres.

use std::{
    fmt::{Display, Write},
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{
    AssertSqlSafe, Connection as _, FromRow, PgConnection, Row, SqlSafeStr, SqliteConnection, TypeInfo, ValueRef,
    migrate::{Migration, MigrationType, Migrator},
    postgres::PgRow,
    sqlite::SqliteRow,
};

use super::{Trouble, postgres, sqlite};

/// The number of migrations. Both databases have the same ones.
pub const SCHEMA: usize = 3;

pub struct Connection {
    pub(super) driver: Driver,
    /// A transaction was begun, and is not known to have ended.
    in_transaction: bool,
}

pub(super) enum Driver {
    Sqlite(SqliteConnection),
    /// With how long a statement may take, since a server that has vanished never says so.
    Postgres(Box<PgConnection>, Duration),
}

#[derive(Clone, Debug)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

/// A row of any table.
pub struct Cells(pub Vec<Value>);

pub trait Stored: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Stored for T {}

/// A statement with its values, which are `$1`, `$2` and so on. Its text never holds a value.
pub struct Sql {
    text: String,
    values: Vec<Value>,
    cached: bool,
}

pub fn sql(text: impl Into<String>) -> Sql {
    Sql { text: text.into(), values: Vec::new(), cached: true }
}

/// Evaluates `$body`, a future, for whichever database `$connection` has.
macro_rules! on_either {
    ($connection:expr, |$name:ident| $body:expr) => {
        match &mut $connection.driver {
            Driver::Sqlite($name) => Ok($body.await?),
            Driver::Postgres($name, patience) => {
                let $name = &mut **$name;
                Ok(postgres::within(*patience, $body).await??)
            }
        }
    };
}

macro_rules! bound {
    ($query:path, $sql:expr) => {{
        let Sql { text, values, cached } = $sql;
        values.into_iter().fold($query(AssertSqlSafe(text)).persistent(cached), |query, value| match value {
            Value::Integer(integer) => query.bind(integer),
            Value::Text(text) => query.bind(text),
            Value::Blob(bytes) => query.bind(bytes),
        })
    }};
}

impl Sql {
    /// One statement for all the rows.
    pub fn insert(
        connection: &Connection,
        table: &str,
        columns: &str,
        rows: impl IntoIterator<Item: IntoIterator<Item = Value>>,
    ) -> Self {
        let mut insert = sql(format!("INSERT INTO {table} ({columns}) VALUES "));
        for (at, row) in rows.into_iter().enumerate() {
            insert.push(if at == 0 { "(" } else { ", (" });
            for (at, value) in row.into_iter().enumerate() {
                insert.push(if at == 0 { "" } else { ", " });
                // SQLite looks up each numbered value in a list of them all.
                if connection.is_sqlite() {
                    insert.push("?").values.push(value);
                } else {
                    insert.push_bind(value);
                }
            }
            insert.push(")");
        }
        insert
    }

    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn push(&mut self, text: impl Display) -> &mut Self {
        write!(self.text, "{text}").expect("writing to memory cannot fail");
        self
    }

    pub fn push_bind(&mut self, value: impl Into<Value>) -> &mut Self {
        let number = self.number_of(value);
        self.push(format_args!("${number}"))
    }

    /// Binds a value that the text will name more than once.
    pub fn number_of(&mut self, value: impl Into<Value>) -> usize {
        self.values.push(value.into());
        self.values.len()
    }

    /// Whether the prepared statement is worth its memory.
    pub fn cached(self, cached: bool) -> Self {
        Self { cached, ..self }
    }

    /// Returns how many rows it changed.
    pub async fn run(self, connection: &mut Connection) -> Result<u64, Trouble> {
        on_either!(connection, |it| async { bound!(sqlx::query, self).execute(it).await.map(|it| it.rows_affected()) })
    }

    pub async fn all<T: Stored>(self, connection: &mut Connection) -> Result<Vec<T>, Trouble> {
        on_either!(connection, |it| bound!(sqlx::query_as, self).fetch_all(it))
    }

    pub async fn optional<T: Stored>(self, connection: &mut Connection) -> Result<Option<T>, Trouble> {
        Ok(self.all(connection).await?.into_iter().next())
    }

    pub async fn one<T: Stored>(self, connection: &mut Connection) -> Result<T, Trouble> {
        Ok(self.optional(connection).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The one integer that it selects.
    pub async fn number(self, connection: &mut Connection) -> Result<i64, Trouble> {
        self.one(connection).await.map(|(number,)| number)
    }

    /// For more rows than should be held at once.
    pub fn stream(self, connection: &mut Connection) -> BoxStream<'_, Result<Cells, Trouble>> {
        match &mut connection.driver {
            Driver::Sqlite(it) => bound!(sqlx::query_as, self).fetch(it).err_into().boxed(),
            Driver::Postgres(it, _) => bound!(sqlx::query_as, self).fetch(&mut **it).err_into().boxed(),
        }
    }
}

impl Connection {
    pub(super) fn new(driver: Driver) -> Self {
        Self { driver, in_transaction: false }
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.driver, Driver::Sqlite(_))
    }

    /// Runs statements that have no values.
    pub async fn script(&mut self, text: &str) -> Result<(), Trouble> {
        on_either!(self, |it| async { sqlx::raw_sql(AssertSqlSafe(text)).execute(it).await.map(drop) })
    }

    /// Waits until no other connection writes to the log, and keeps it so until `commit` or `roll_back`.
    pub async fn begin_write(&mut self) -> Result<(), Trouble> {
        self.begin(if self.is_sqlite() { sqlite::BEGIN_WRITE } else { postgres::BEGIN_WRITE }).await
    }

    /// Later statements all see the log as it is at the first of them.
    pub async fn begin_snapshot(&mut self) -> Result<(), Trouble> {
        self.begin(if self.is_sqlite() { "BEGIN" } else { postgres::BEGIN_SNAPSHOT }).await
    }

    async fn begin(&mut self, statement: &str) -> Result<(), Trouble> {
        self.roll_back().await;
        self.in_transaction = true;
        self.script(statement).await
    }

    pub async fn commit(&mut self) -> Result<(), Trouble> {
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    /// It fails only if the transaction has ended by itself, or with its connection.
    pub async fn roll_back(&mut self) {
        if self.in_transaction {
            self.script("ROLLBACK").await.ok();
            self.in_transaction = false;
        }
    }

    /// Ends any statement that is still running after `patience`.
    pub async fn give_up_after(&mut self, patience: Duration) -> Result<(), Trouble> {
        let deadline = std::time::Instant::now() + patience;
        let Driver::Sqlite(it) = &mut self.driver else {
            // A read's statements need no common snapshot. The transaction only confines the setting.
            let millis = patience.as_millis().max(1);
            return self
                .begin(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = {millis}"))
                .await;
        };
        it.lock_handle().await?.set_progress_handler(10_000, move || std::time::Instant::now() < deadline);
        Ok(())
    }

    /// Brings the tables up to date, and runs `then` in the same commit.
    pub async fn migrate(&mut self, then: Sql) -> Result<(), Trouble> {
        let begin = if self.is_sqlite() { sqlite::BEGIN_WRITE } else { postgres::BEGIN_WRITE };
        let mut migrator = Migrator::with_migrations(self.migrations());
        migrator.set_locking(false);
        on_either!(self, |it| async {
            let mut transaction = it.begin_with(begin).await?;
            migrator.run_direct(None, &mut *transaction, false).await?;
            bound!(sqlx::query, then).execute(&mut *transaction).await?;
            Ok::<_, Trouble>(transaction.commit().await?)
        })
    }

    /// Fails if `migrate` would refuse the list of those that were applied.
    pub async fn check_migrations(&mut self) -> Result<(), Trouble> {
        let query = sql("SELECT version, checksum, success FROM _sqlx_migrations ORDER BY version");
        let applied: Vec<(i64, Vec<u8>, bool)> = query.all(self).await?;
        let ours: Vec<_> = self.migrations().iter().map(|it| (it.version, it.checksum.to_vec(), true)).collect();
        ours.starts_with(&applied).then_some(()).ok_or(Trouble::Damaged("its list of migrations was changed".into()))
    }

    fn migrations(&self) -> Vec<Migration> {
        let scripts = if self.is_sqlite() { sqlite::MIGRATIONS } else { postgres::MIGRATIONS };
        let migration = |(version, script): (i64, &'static str)| {
            Migration::new(version, "".into(), MigrationType::Simple, script.into_sql_str(), false)
        };
        (1..).zip(scripts).map(migration).collect()
    }

    pub async fn close(self) -> Result<(), Trouble> {
        match self.driver {
            Driver::Sqlite(it) => Ok(it.close().await?),
            Driver::Postgres(it, patience) => Ok(postgres::within(patience, it.close()).await??),
        }
    }
}

macro_rules! cells_from {
    ($($row:ty),*) => {$(
        impl FromRow<'_, $row> for Cells {
            fn from_row(row: &$row) -> Result<Self, sqlx::Error> {
                let cell = |column| {
                    Ok(match row.try_get_raw(column)?.type_info().name() {
                        "INTEGER" | "INT8" => Value::Integer(row.try_get(column)?),
                        "BLOB" | "BYTEA" => Value::Blob(row.try_get(column)?),
                        _ => Value::Text(row.try_get(column)?),
                    })
                };
                (0..row.len()).map(cell).collect::<Result<_, _>>().map(Self)
            }
        }
    )*};
}
cells_from!(SqliteRow, PgRow);

impl Value {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(Some(text)) => text.as_bytes(),
            Self::Blob(Some(bytes)) => bytes,
            _ => &[],
        }
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(Some(integer))
    }
}

/// Postgres cannot hold a NUL in text.
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.replace('\0', "\u{fffd}")))
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Blob(Some(bytes.into()))
    }
}
