-- docs/log.md describes these tables. Times are milliseconds since the Unix epoch, in log time.

PRAGMA application_id = 1413762151; -- "TDLg"

-- One row.
CREATE TABLE meta (
    format        INTEGER NOT NULL,
    cluster       TEXT    NOT NULL,
    epoch         INTEGER NOT NULL,
    watched_until INTEGER
) STRICT;

CREATE TABLE batches (
    position    INTEGER PRIMARY KEY,
    count       INTEGER NOT NULL,
    first_time  INTEGER NOT NULL,
    last_time   INTEGER NOT NULL,
    digest      BLOB    NOT NULL,
    rows_digest BLOB,
    hash        BLOB    NOT NULL,
    payload     BLOB
) STRICT;

-- The chain covers the next seven tables, through rows_digest.

CREATE TABLE segments (
    position INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL
) STRICT;

CREATE TABLE checkpoint_ends (
    position INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL
) STRICT;

CREATE TABLE decisions (
    position INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL,
    id       TEXT    NOT NULL,
    build    TEXT    NOT NULL,
    policy   TEXT    NOT NULL,
    record   BLOB    NOT NULL,
    detail   TEXT    NOT NULL
) STRICT;
CREATE INDEX decisions_by_id ON decisions (id);
CREATE INDEX decisions_by_time ON decisions (time);

CREATE TABLE actions (
    position   INTEGER PRIMARY KEY,
    time       INTEGER NOT NULL,
    id         TEXT    NOT NULL,
    decision   TEXT,
    kind       TEXT    NOT NULL,
    node_group TEXT,
    node       TEXT,
    record     BLOB    NOT NULL,
    detail     TEXT    NOT NULL
) STRICT;
CREATE INDEX actions_by_id ON actions (id);
CREATE INDEX actions_by_decision ON actions (decision);
CREATE INDEX actions_by_time ON actions (time);

CREATE TABLE outcomes (
    position INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL,
    action   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    record   BLOB    NOT NULL,
    detail   TEXT    NOT NULL
) STRICT;
CREATE INDEX outcomes_by_action ON outcomes (action);

CREATE TABLE removals (
    position   INTEGER PRIMARY KEY,
    time       INTEGER NOT NULL,
    decision   TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    node_group TEXT    NOT NULL,
    node       TEXT    NOT NULL,
    record     BLOB    NOT NULL,
    detail     TEXT    NOT NULL
) STRICT;
CREATE INDEX removals_by_decision ON removals (decision);

-- The groups and nodes that a decision, an action or a removal names, and the kinds of a decision.
CREATE TABLE mentions (
    position INTEGER NOT NULL,
    what     TEXT    NOT NULL,
    name     TEXT    NOT NULL,
    PRIMARY KEY (position, what, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_by_name ON mentions (what, name, position);

-- The subject index. It only lets a search skip batches, and the writer rebuilds it if it is emptied.
CREATE TABLE stretches (
    last_position  INTEGER PRIMARY KEY,
    first_position INTEGER NOT NULL,
    first_time     INTEGER NOT NULL,
    last_time      INTEGER NOT NULL,
    subjects       BLOB    NOT NULL
) STRICT;

-- The fact index. It derives from the batches, and the writer rebuilds it if it is emptied.
CREATE TABLE facts (
    position INTEGER NOT NULL,
    ordinal  INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    topic    INTEGER NOT NULL,
    subject  TEXT    NOT NULL,
    body     BLOB    NOT NULL,
    PRIMARY KEY (position, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX facts_by_subject ON facts (topic, subject, time);
