-- What retention knows of each closed segment, or of a run of segments that has expired.
CREATE TABLE footprints (
    position      INTEGER PRIMARY KEY,
    last_position INTEGER NOT NULL,
    first_time    INTEGER NOT NULL,
    last_time     INTEGER NOT NULL,
    -- The bytes of its payloads, and about those of all else.
    detail_bytes  INTEGER NOT NULL,
    other_bytes   INTEGER NOT NULL,
    -- Its payloads before this position are gone.
    detail_from   INTEGER NOT NULL,
    expired       INTEGER NOT NULL
) STRICT;

-- Times that retention leaves alone.
CREATE TABLE holds (
    id     INTEGER PRIMARY KEY,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    reason TEXT    NOT NULL
) STRICT;
