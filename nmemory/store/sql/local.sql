-- Canonical records that stay in this store.

CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- A hash chain over every write. It holds ids and hashes, never a caller's text.
CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    digest TEXT,  -- the source_hash, on the row that brought a capsule's text in
    hash TEXT NOT NULL
);
CREATE INDEX journal_by_subject ON journal (subject);

-- The project of each git clone that has written here. `clone` and `remote` are hashes,
-- since a URL may hold a password.
CREATE TABLE clones (
    id INTEGER PRIMARY KEY,
    clone TEXT NOT NULL UNIQUE,
    remote TEXT,
    project TEXT NOT NULL
);

-- The shared files that a clone's trusted branches have held, or that the user wrote: all hashes.
CREATE TABLE trusted_files (
    clone TEXT NOT NULL,
    branch INTEGER NOT NULL,
    file INTEGER NOT NULL,
    project TEXT NOT NULL,
    digest TEXT NOT NULL,  -- of the note's text
    gone_at INTEGER,  -- when the branch was found to share that text no longer
    UNIQUE (clone, branch, file)
);
CREATE INDEX trusted_files_gone ON trusted_files (gone_at) WHERE gone_at IS NOT NULL;

-- What the hook has shown in each of a host's sessions, which are known by a hash.
CREATE TABLE shown (
    host_session INTEGER NOT NULL,
    capsule INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (host_session, capsule)
) WITHOUT ROWID;

-- The hook's latest answers, for `nmemory log`: see hook_history.py.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    project TEXT NOT NULL,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    event TEXT NOT NULL,
    characters INTEGER NOT NULL,
    notes TEXT NOT NULL  -- JSON
);

-- Under `hook --capture`, each of a host's recent sessions: see hook_history.py.
CREATE TABLE followed (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    host TEXT NOT NULL,
    name TEXT NOT NULL,
    transcript TEXT NOT NULL,
    position INTEGER NOT NULL,
    session INTEGER,
    edited_at INTEGER,
    asked_at INTEGER,
    at INTEGER NOT NULL,
    UNIQUE (host, name)
);

CREATE TABLE usage (
    capsule INTEGER PRIMARY KEY,
    recalls INTEGER NOT NULL,
    last_at INTEGER NOT NULL
);
CREATE INDEX usage_by_recalls ON usage (recalls DESC, last_at DESC, capsule);

-- Terms that found nothing, one row for each.
CREATE TABLE misses (
    id INTEGER PRIMARY KEY,
    term_hash INTEGER NOT NULL UNIQUE,
    term TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    project TEXT
);

-- Hashes of forgotten words, too short to tell which word: they keep those out of `misses`.
CREATE TABLE forgotten_words (hash INTEGER PRIMARY KEY);

-- A changed vector gets a new id, so a process that holds them in memory reads only the news.
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    capsule INTEGER NOT NULL UNIQUE,
    model_tag TEXT NOT NULL,
    at TEXT NOT NULL,
    vector BLOB NOT NULL  -- little-endian float32
);

-- Each local model that has made vectors, by its fingerprint, with the scale of its cosines.
CREATE TABLE models (model INTEGER PRIMARY KEY, unrelated REAL NOT NULL, related REAL NOT NULL);

-- Made from a capsule's text and its `asked_as`. As in `vectors`, a changed row gets a new id.
CREATE TABLE model_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    capsule INTEGER NOT NULL,
    model INTEGER NOT NULL,
    vectors BLOB NOT NULL,  -- one for each of those texts: see embedding/encoder.py
    UNIQUE (capsule, model)
);

-- What each imported file held when it was last read. `origin` and `key` are hashes.
CREATE TABLE imported (
    origin INTEGER NOT NULL,
    capsule INTEGER NOT NULL,
    key INTEGER,
    path TEXT,  -- where the file was, if that is known and it is outside the repository
    position INTEGER NOT NULL,
    UNIQUE (origin, capsule)
);
CREATE INDEX imported_by_capsule ON imported (capsule);

-- The Markdown files and folders that are followed since their import: see imported_files.py.
CREATE TABLE imported_files (
    origin INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    source TEXT NOT NULL,
    run TEXT NOT NULL,
    link TEXT,
    signature TEXT,
    digest INTEGER,
    layout TEXT,  -- JSON
    takes TEXT
);
CREATE INDEX imported_files_by_project ON imported_files (project);

-- Capsules that left their file, and the stamp of the tier label if that archived them.
CREATE TABLE retired_by_import (capsule INTEGER PRIMARY KEY, tier_stamp TEXT);

-- Each import that changed a record, and what the last one overwrote: see imports.py.
CREATE TABLE import_runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    at TEXT NOT NULL,
    project TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE before_import (
    capsule INTEGER NOT NULL,
    run TEXT NOT NULL,
    rows TEXT NOT NULL,  -- JSON
    UNIQUE (capsule, run)
);

-- Where `nmemory git-scan` last found what a capsule's attestation, known by its stamp, cites.
CREATE TABLE moved_anchors (
    capsule INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    path TEXT NOT NULL,
    line INTEGER NOT NULL,  -- from 1; 0 for a whole file
    place INTEGER NOT NULL DEFAULT 0,  -- 0 for the anchor, and from 1 for those of `also_at`
    PRIMARY KEY (capsule, place)
);

-- The handoff that was last left in each linked git worktree, which is known by a hash.
CREATE TABLE worktree_handoffs (worktree TEXT NOT NULL UNIQUE, capsule INTEGER NOT NULL);

-- A server of format 1 that outlives the upgrade does not notice it, and its writes would miss what
-- format 2 has added. Only later versions define this function, so those writes fail, and say why.
-- EXISTS names the function but never calls it. An insert that could stop halfway, in a function or
-- on a constraint without OR FAIL, opens a savepoint, at which FTS5 writes out a new segment.
CREATE TRIGGER refuse_format_1_capsules BEFORE INSERT ON capsules
WHEN 0 BEGIN SELECT EXISTS (SELECT "no damage: nMEMORY was upgraded, so restart this server"()); END;
-- Its forget comes here first, and would else take the tombstones' new column for damage.
CREATE TRIGGER refuse_format_1_forgets BEFORE DELETE ON imported
WHEN 0 BEGIN SELECT EXISTS (SELECT "no damage: nMEMORY was upgraded, so restart this server"()); END;
CREATE TRIGGER refuse_format_1_writes BEFORE INSERT ON journal
WHEN 0 BEGIN SELECT EXISTS (SELECT "no damage: nMEMORY was upgraded, so restart this server"()); END;
