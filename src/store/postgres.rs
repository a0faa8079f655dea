//! All that is particular to Postgres: its URLs, its locks and timeouts, and its error codes.

use std::{fmt, time::Duration};

use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgDatabaseError},
};

use super::{
    Trouble,
    sql::{Connection, Driver, SCHEMA, sql},
};
use crate::report::scrub;

pub const MIGRATIONS: [&str; SCHEMA] = [
    include_str!("../../migrations/postgres/0001_log.sql"),
    include_str!("../../migrations/postgres/0002_views.sql"),
    include_str!("../../migrations/postgres/0003_retention.sql"),
];

/// The lock makes one writer wait for another, as in SQLite. The server ends the transaction of one that is frozen, or
/// the next leader would wait for ever. The settings are local, so that they hold behind a pooler too.
pub const BEGIN_WRITE: &str = "\
    BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; \
    SET LOCAL idle_in_transaction_session_timeout = '10s'; \
    SET LOCAL lock_timeout = '12s'; \
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'; \
    SELECT pg_advisory_xact_lock(1413762151, hashtext(current_schema()))";

pub const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(30);

/// It shows without its credentials.
#[derive(Clone)]
pub struct Database(Box<PgConnectOptions>);

impl Database {
    /// The `PG*` variables give what the URL leaves out.
    pub fn at(url: &str) -> Result<Self, Trouble> {
        // The parser's message may quote a part of the password.
        let options: PgConnectOptions = url.parse().map_err(|_| Trouble::Url)?;
        Ok(Self(Box::new(options.application_name("tidelog").disable_statement_logging())))
    }

    pub async fn connect(&self) -> Result<Connection, Trouble> {
        let connection = within(CONNECT_TIMEOUT, self.0.connect()).await?.map_err(|error| match error {
            sqlx::Error::Database(_) => error.into(),
            _ => unreachable(error),
        })?;
        Ok(Connection::new(Driver::Postgres(Box::new(connection), STATEMENT_TIMEOUT)))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0.get_database().unwrap_or_default();
        write!(f, "postgres://{}:{}/{name}", self.0.get_host(), self.0.get_port())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub async fn within<T>(limit: Duration, call: impl Future<Output = T>) -> Result<T, Trouble> {
    tokio::time::timeout(limit, call).await.map_err(|_| unreachable(format_args!("no answer within {limit:?}")))
}

pub fn unreachable(cause: impl fmt::Display) -> Trouble {
    Trouble::Unreachable(scrub(&cause.to_string()).to_string())
}

/// A schema with no table counts as missing.
pub async fn require_ours(connection: &mut Connection) -> Result<(), Trouble> {
    let query = "SELECT obj_description(to_regclass('meta'), 'pg_class'), \
                 EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema())";
    match sql(query).one::<(Option<String>, bool)>(connection).await? {
        (Some(mark), _) if mark == "tidelog" => Ok(()),
        (_, false) => Err(Trouble::Missing),
        _ => Err(Trouble::NotALog),
    }
}

/// Asks, and writes nothing.
pub async fn require_writable(connection: &mut Connection) -> Result<(), Trouble> {
    let query = "SELECT pg_is_in_recovery(), coalesce(\
                 has_table_privilege(to_regclass('batches'), 'INSERT'), \
                 has_schema_privilege(current_schema(), 'CREATE'), false)";
    match sql(query).one::<(bool, bool)>(connection).await? {
        (true, _) => Err(unreachable("it is a standby")),
        (_, false) => Err(Trouble::Denied("this user may not write".into())),
        _ => Ok(()),
    }
}

pub fn classify(error: &PgDatabaseError) -> Trouble {
    let message = || scrub(error.message()).to_string();
    match (error.code(), error.code().get(..2).unwrap_or_default()) {
        ("53100", _) => Trouble::Full,
        ("55P03", _) | (_, "40") => Trouble::Busy,
        ("57014", _) => Trouble::TimedOut,
        // A login, a database, a schema or a right is lacking.
        ("42501", _) | (_, "28" | "3D" | "3F") => Trouble::Denied(message()),
        // Statements are fixed, so bad data or a broken constraint means that the tables were changed.
        (_, "22" | "23" | "42" | "XX") => Trouble::Damaged(message()),
        // Among these are a server that is starting or stopping, and a standby.
        _ => Trouble::Unreachable(message()),
    }
}
