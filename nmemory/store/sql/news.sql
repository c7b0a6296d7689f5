-- Which records of the main store may be news to the store attached as `ours`: a statement for
-- each type that travels. Naming too many only costs time; naming too few would lose data.

-- session
SELECT t.id FROM main.sessions t LEFT JOIN ours.sessions o USING (uid)
WHERE o.id IS NULL OR (t.summary NOTNULL, t.stamp) > (o.summary NOTNULL, o.stamp);

-- turn
SELECT t.id FROM main.turns t JOIN main.sessions ts ON ts.id = t.session
LEFT JOIN ours.sessions os ON os.uid = ts.uid
LEFT JOIN ours.turns o ON o.session = os.id AND o.uid = t.uid
WHERE (t.stamp, t.forgotten_stamp, t.role) IS NOT (o.stamp, o.forgotten_stamp, o.role);

-- capsule
SELECT t.id FROM main.capsules t LEFT JOIN ours.capsules o USING (key)
WHERE (t.content, t.confidence, t.authority, t.taint, t.created_at)
    IS NOT (o.content, o.confidence, o.authority, o.taint, o.created_at)
OR (SELECT uid FROM main.sessions WHERE id = t.session)
    IS NOT (SELECT uid FROM ours.sessions WHERE id = o.session)
OR EXISTS (SELECT stamp FROM main.attestations WHERE capsule = t.id
    EXCEPT SELECT stamp FROM ours.attestations WHERE capsule = o.id)
OR EXISTS (SELECT 1 FROM main.labels a WHERE a.capsule = t.id AND NOT EXISTS (
    SELECT 1 FROM ours.labels b WHERE b.capsule = o.id AND b.name = a.name AND b.stamp >= a.stamp))
OR (SELECT mode || stamp FROM main.tombstones WHERE capsule = t.id)
    IS NOT (SELECT mode || stamp FROM ours.tombstones WHERE capsule = o.id);

-- outcome
SELECT t.id FROM main.outcomes t LEFT JOIN ours.outcomes o USING (uid) WHERE o.id IS NULL;

-- preference
SELECT t.id FROM main.preferences t LEFT JOIN ours.preferences o USING (uid) WHERE o.id IS NULL;

-- edge, by the number of its start
SELECT DISTINCT t.from_id FROM main.edges t WHERE NOT EXISTS (
    SELECT 1 FROM ours.edges o WHERE o.kind = t.kind AND o.stamp >= t.stamp
    AND o.from_id = iif(t.from_id > 0,
        (SELECT b.id FROM main.capsules a JOIN ours.capsules b USING (key) WHERE a.id = t.from_id),
        (SELECT -b.id FROM main.outcomes a JOIN ours.outcomes b USING (uid)
            WHERE a.id = -t.from_id))
    AND o.to_id =
        (SELECT b.id FROM main.capsules a JOIN ours.capsules b USING (key) WHERE a.id = t.to_id));

-- alias
SELECT t.id FROM main.aliases t LEFT JOIN ours.aliases o USING (term, alias)
WHERE o.id IS NULL OR t.stamp > o.stamp;
