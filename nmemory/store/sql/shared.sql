-- The records that sync, as records/definitions.py declares them. Rows refer to each other by local
-- number; a merge matches them by `key` or `uid`. Numbered rows are never deleted or reused.
--
-- Text that may be forgotten stays out of every index: SQLite copies index entries into pages
-- that a delete does not reach.

CREATE TABLE capsules (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    source_hash TEXT NOT NULL,
    confidence REAL NOT NULL,
    authority TEXT NOT NULL,
    taint INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    session INTEGER,
    local_only INTEGER NOT NULL,
    content TEXT  -- NULL once forgotten
);

-- Never changed. In any store, an attestation is known by its capsule and stamp.
CREATE TABLE attestations (
    id INTEGER PRIMARY KEY,
    capsule INTEGER NOT NULL,
    source TEXT NOT NULL,
    anchor TEXT NOT NULL,
    anchor_session INTEGER,
    fingerprint TEXT,
    valid_from TEXT NOT NULL,
    valid_to TEXT,
    origin TEXT NOT NULL,
    by TEXT NOT NULL,
    at TEXT NOT NULL,
    stamp TEXT NOT NULL,
    branch TEXT,
    "commit" TEXT
);
-- A load may repeat one text on every line, and must find at once whether a line is known.
CREATE INDEX attestations_by_capsule
    ON attestations (capsule, anchor, source, valid_to, valid_from);

CREATE TABLE labels (
    capsule INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    at TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (capsule, name)
);
CREATE INDEX triggered_capsules ON labels (capsule, value) WHERE name = 'when';
CREATE INDEX muted_capsules ON labels (capsule) WHERE name = 'muted' AND value = 'true';

CREATE TABLE edges (
    kind TEXT NOT NULL,
    from_id INTEGER NOT NULL,  -- a capsule, or an outcome's number negated
    to_id INTEGER NOT NULL,
    active INTEGER NOT NULL,
    origin TEXT NOT NULL,
    by TEXT NOT NULL,
    at TEXT NOT NULL,
    stamp TEXT NOT NULL,
    PRIMARY KEY (from_id, kind, to_id)
) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (to_id, kind, active);

CREATE TABLE tombstones (
    capsule INTEGER PRIMARY KEY,
    mode TEXT NOT NULL,
    at TEXT NOT NULL,
    reason TEXT NOT NULL,
    content_hmac TEXT,
    source TEXT,
    anchor TEXT,
    stamp TEXT NOT NULL,
    undone TEXT
);

CREATE TABLE aliases (
    id INTEGER PRIMARY KEY,
    term TEXT NOT NULL,
    alias TEXT NOT NULL,
    active INTEGER NOT NULL,
    at TEXT NOT NULL,
    stamp TEXT NOT NULL,
    project TEXT,
    UNIQUE (term, alias)
);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    started_at TEXT NOT NULL,
    finished_at TEXT,
    summary TEXT,
    stamp TEXT NOT NULL,
    forgotten_at TEXT,
    forgotten_stamp TEXT,
    reason TEXT
);
CREATE INDEX open_sessions ON sessions (julianday(started_at)) WHERE finished_at IS NULL;

CREATE TABLE outcomes (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    actor TEXT NOT NULL,
    evidence_ref TEXT,
    capsule INTEGER,
    at TEXT NOT NULL,
    project TEXT
);

CREATE TABLE preferences (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    preferred INTEGER NOT NULL,
    rejected INTEGER NOT NULL,
    context TEXT NOT NULL,
    actor TEXT NOT NULL,
    at TEXT NOT NULL,
    project TEXT
);
