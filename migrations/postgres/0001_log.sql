-- docs/log.md describes these tables. Times are milliseconds since the Unix epoch, in log time.

-- One row.
CREATE TABLE meta (
    format        BIGINT  NOT NULL,
    cluster       TEXT    NOT NULL,
    epoch         BIGINT  NOT NULL,
    watched_until BIGINT
);
COMMENT ON TABLE meta IS 'tidelog';

CREATE TABLE batches (
    position    BIGINT  PRIMARY KEY,
    count       BIGINT  NOT NULL,
    first_time  BIGINT  NOT NULL,
    last_time   BIGINT  NOT NULL,
    digest      BYTEA   NOT NULL,
    rows_digest BYTEA,
    hash        BYTEA   NOT NULL,
    payload     BYTEA
);
-- It is compressed already.
ALTER TABLE batches ALTER payload SET STORAGE EXTERNAL;

-- The chain covers the next seven tables, through rows_digest.

CREATE TABLE segments (
    position BIGINT  PRIMARY KEY,
    time     BIGINT  NOT NULL
);

CREATE TABLE checkpoint_ends (
    position BIGINT  PRIMARY KEY,
    time     BIGINT  NOT NULL
);

CREATE TABLE decisions (
    position BIGINT  PRIMARY KEY,
    time     BIGINT  NOT NULL,
    id       TEXT COLLATE "C" NOT NULL,
    build    TEXT    NOT NULL,
    policy   TEXT    NOT NULL,
    record   BYTEA   NOT NULL,
    detail   TEXT    NOT NULL
);
CREATE INDEX decisions_by_id ON decisions (id);
CREATE INDEX decisions_by_time ON decisions (time);

CREATE TABLE actions (
    position   BIGINT  PRIMARY KEY,
    time       BIGINT  NOT NULL,
    id         TEXT COLLATE "C" NOT NULL,
    decision   TEXT,
    kind       TEXT    NOT NULL,
    node_group TEXT,
    node       TEXT,
    record     BYTEA   NOT NULL,
    detail     TEXT    NOT NULL
);
CREATE INDEX actions_by_id ON actions (id);
CREATE INDEX actions_by_decision ON actions (decision);
CREATE INDEX actions_by_time ON actions (time);

CREATE TABLE outcomes (
    position BIGINT  PRIMARY KEY,
    time     BIGINT  NOT NULL,
    action   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    record   BYTEA   NOT NULL,
    detail   TEXT    NOT NULL
);
CREATE INDEX outcomes_by_action ON outcomes (action);

CREATE TABLE removals (
    position   BIGINT  PRIMARY KEY,
    time       BIGINT  NOT NULL,
    decision   TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    node_group TEXT    NOT NULL,
    node       TEXT    NOT NULL,
    record     BYTEA   NOT NULL,
    detail     TEXT    NOT NULL
);
CREATE INDEX removals_by_decision ON removals (decision);

-- The groups and nodes that a decision, an action or a removal names, and the kinds of a decision.
CREATE TABLE mentions (
    position BIGINT  NOT NULL,
    what     TEXT    NOT NULL,
    name     TEXT    NOT NULL,
    PRIMARY KEY (position, what, name)
);
CREATE INDEX mentions_by_name ON mentions (what, name, position);

-- The subject index. It only lets a search skip batches, and the writer rebuilds it if it is emptied.
CREATE TABLE stretches (
    last_position  BIGINT  PRIMARY KEY,
    first_position BIGINT  NOT NULL,
    first_time     BIGINT  NOT NULL,
    last_time      BIGINT  NOT NULL,
    subjects       BYTEA   NOT NULL
);

-- The fact index. It derives from the batches, and the writer rebuilds it if it is emptied.
CREATE TABLE facts (
    position BIGINT  NOT NULL,
    ordinal  BIGINT  NOT NULL,
    time     BIGINT  NOT NULL,
    topic    BIGINT  NOT NULL,
    subject  TEXT COLLATE "C" NOT NULL,
    body     BYTEA   NOT NULL,
    PRIMARY KEY (position, ordinal)
);
CREATE INDEX facts_by_subject ON facts (topic, subject, time);
