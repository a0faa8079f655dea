-- What retention knows of each closed segment, or of a run of segments that has expired.
CREATE TABLE footprints (
    position      BIGINT  PRIMARY KEY,
    last_position BIGINT  NOT NULL,
    first_time    BIGINT  NOT NULL,
    last_time     BIGINT  NOT NULL,
    -- The bytes of its payloads, and about those of all else.
    detail_bytes  BIGINT  NOT NULL,
    other_bytes   BIGINT  NOT NULL,
    -- Its payloads before this position are gone.
    detail_from   BIGINT  NOT NULL,
    expired       BIGINT  NOT NULL
);

-- Times that retention leaves alone.
CREATE TABLE holds (
    id     BIGINT  PRIMARY KEY,
    since  BIGINT  NOT NULL,
    until  BIGINT  NOT NULL,
    reason TEXT    NOT NULL
);
