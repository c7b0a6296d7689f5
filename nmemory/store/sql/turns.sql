-- Canonical, and travels between stores: what was said in a session, verbatim.
--
-- Identity. In any store a turn is known by its session's uid and its own `uid`.
-- Order. A session's turns stand in the order of (stamp, uid), so stores that hold the same
--   turns number them alike. A turn's number is its place in that order and is never stored,
--   since a merge can put other turns before it.
-- Forgetting. The row stays as a stub, which keeps its place and syncs.
-- Citations. An attestation anchored `sess-3:4-6` has the fingerprint `turns:<uid>,<uid>,…`. It is
--   resolved by those uids alone, so it names the same turns however they are numbered later.

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    uid TEXT NOT NULL,
    stamp TEXT NOT NULL,
    at TEXT NOT NULL,
    by TEXT NOT NULL,
    project TEXT NOT NULL,  -- the one it was written in, which fences recall
    forgotten_at TEXT,
    forgotten_stamp TEXT,
    reason TEXT,
    hash TEXT,  -- of the text, and gone with it
    role TEXT,  -- NULL once purged
    text TEXT,  -- NULL once forgotten
    local_only INTEGER NOT NULL DEFAULT 0,  -- 1: captured by the hook; 2: a local-only note cites it
    UNIQUE (session, uid)
);
CREATE INDEX turns_in_order ON turns (session, stamp, uid);
