-- Derived: what follows from a capsule's attestations, labels and edges, and running counts.

-- One narrow row for each live capsule. Nothing in it depends on the time of reading.
CREATE TABLE state (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    attestation INTEGER NOT NULL,  -- the one in force
    tier TEXT NOT NULL,
    kind TEXT,
    scope TEXT,
    barred TEXT,  -- see records/eligibility.py
    superseded INTEGER NOT NULL,
    falsified INTEGER NOT NULL,
    valid_from INTEGER NOT NULL,
    valid_to INTEGER,
    hands_over INTEGER NOT NULL,  -- valid_to is just before a scheduled successor starts
    timed INTEGER NOT NULL,  -- 1 if it was captured before its start, else 2 if it has an end
    weight REAL NOT NULL,  -- sorts as the decayed weight does, at any time; pinned ones above all
    session INTEGER,
    handoff TEXT,  -- the stamp with which it was last left as a handoff
    archive_after INTEGER,  -- from when consolidation would archive it
    work TEXT  -- its place in the dependency graph: see task_graph.py
);
CREATE INDEX state_by_project ON state (project);
CREATE INDEX state_by_kind ON state (kind, barred, weight DESC) WHERE kind IS NOT NULL;
CREATE INDEX state_by_session ON state (session) WHERE session IS NOT NULL;
CREATE INDEX state_by_tier ON state (tier) WHERE tier <> 'active';
CREATE INDEX state_by_work ON state (work) WHERE work IS NOT NULL;
CREATE INDEX state_global ON state (scope) WHERE scope = 'global';
CREATE INDEX state_handoffs ON state (project, handoff) WHERE handoff IS NOT NULL;
CREATE INDEX state_pinned ON state (work) WHERE weight > 1000000;  -- PINNED_WEIGHT
CREATE INDEX state_archivable ON state (archive_after) WHERE archive_after IS NOT NULL;

-- With these, fence_sql.first finds the first few of a project, or of global scope, without a sort.
CREATE INDEX state_project_kinds ON state (project, kind, barred, weight DESC)
    WHERE kind IS NOT NULL;
CREATE INDEX state_global_kinds ON state (kind, barred, weight DESC) WHERE scope = 'global';
CREATE INDEX state_project_work ON state (project, work) WHERE work IS NOT NULL;
CREATE INDEX state_global_work ON state (work) WHERE scope = 'global';
-- Rows that the clock decides, by their end, so that the expired ones need not be read. They
-- hold every column that is asked of them, since reading the table costs ten times as much.
CREATE INDEX state_timed ON state
    (kind, barred, ifnull(valid_to, 1 << 62), valid_to, valid_from, project, scope, timed)
    WHERE timed;
CREATE INDEX state_dated_work ON state
    (work, ifnull(valid_to, 1 << 62), valid_to, valid_from, project, scope, timed)
    WHERE work = 'dated';
CREATE INDEX state_timed_work ON state
    (work, barred, valid_to, valid_from, project, scope, timed)
    WHERE work = 'timed';

-- The columns stand in the key's order: otherwise SQLite 3.40's checks report NULLs in it.
CREATE TABLE tagged (
    capsule INTEGER NOT NULL,
    tag INTEGER NOT NULL,  -- the hash of the folded tag
    PRIMARY KEY (capsule, tag)
) WITHOUT ROWID;
CREATE INDEX tagged_by_tag ON tagged (tag);

-- Each capsule that has a topic, unless it waits for approval: see topics.py.
CREATE TABLE topics (
    capsule INTEGER PRIMARY KEY,
    topic INTEGER NOT NULL,  -- the hash of the folded name
    project TEXT NOT NULL,  -- '' if its scope is global
    stamp TEXT NOT NULL,  -- of its `topic` label
    standing INTEGER NOT NULL  -- no edge supersedes it
);
CREATE INDEX topics_by_name ON topics (topic, project, standing, stamp);

-- What each short capsule is about, as hashes. Only those with the same names can conflict.
CREATE TABLE subjects (
    capsule INTEGER NOT NULL,
    names INTEGER NOT NULL,
    wording INTEGER NOT NULL,  -- sorts like wordings together
    PRIMARY KEY (capsule, names)
) WITHOUT ROWID;
CREATE INDEX subjects_by_names ON subjects (names, wording);

-- The active `blocks` and `supersedes` edges that lie on a loop of their kind.
CREATE TABLE loop_edges (
    kind TEXT NOT NULL,
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    ignored INTEGER NOT NULL,
    PRIMARY KEY (kind, from_id, to_id)
) WITHOUT ROWID;

-- How many rows of `state` there are of each sort, so that no total needs a scan.
-- `standing` is proposed, barred, timed or current; '' stands for NULL.
CREATE TABLE counts (
    project TEXT NOT NULL,
    tier TEXT NOT NULL,
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    standing TEXT NOT NULL,
    work TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (project, tier, kind, scope, standing, work)
) WITHOUT ROWID;

CREATE VIEW state_sorts AS
SELECT id, project, tier, ifnull(kind, '') AS kind, ifnull(scope, '') AS scope,
    CASE WHEN barred = 'proposed' THEN barred WHEN barred IS NOT NULL THEN 'barred'
        WHEN timed THEN 'timed' ELSE 'current' END AS standing,
    ifnull(work, '') AS work
FROM state;
