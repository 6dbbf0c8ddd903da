-- Findings that a user has silenced, each for as long as its code has this digest.
CREATE TABLE dismissals (finding_id TEXT PRIMARY KEY, digest TEXT NOT NULL) WITHOUT ROWID;
