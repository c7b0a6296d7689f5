-- Derived: the word index. Rebuilt from capsules.content.

-- The words come already split and folded, so the tokenizer has only to part them at spaces.
CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = "ascii tokenchars '+#.'");

-- Every indexed word, as the hash of its stem and how it differs from that stem.
CREATE TABLE forms (
    stem INTEGER NOT NULL,
    ending TEXT NOT NULL,
    capsules INTEGER NOT NULL,
    PRIMARY KEY (stem, ending)
) WITHOUT ROWID;

-- The words of turns, from turns.text. Kept apart, so that they do not skew the rank of capsules.
CREATE VIRTUAL TABLE turn_search USING fts5 (words, tokenize = "ascii tokenchars '+#.'");

-- As `search` and `forms`, for the wordings in the label `asked_as`.
CREATE VIRTUAL TABLE wording_search USING fts5 (words, tokenize = "ascii tokenchars '+#.'");

CREATE TABLE wording_forms (
    stem INTEGER NOT NULL,
    ending TEXT NOT NULL,
    capsules INTEGER NOT NULL,
    PRIMARY KEY (stem, ending)
) WITHOUT ROWID;

-- The files that each capsule cites or applies to: see paths.py.
CREATE TABLE paths (
    capsule INTEGER NOT NULL,
    key INTEGER NOT NULL,  -- a hash
    PRIMARY KEY (capsule, key)
) WITHOUT ROWID;
CREATE INDEX paths_by_key ON paths (key);
