-- Changes that other code may not have followed. `registry/tables/noticed.py` explains the columns.
CREATE TABLE noticed_changes (
    agent_id TEXT REFERENCES agents ON DELETE CASCADE,
    sort TEXT NOT NULL,
    fqn TEXT NOT NULL,
    signature TEXT NOT NULL,
    successor TEXT,
    users TEXT NOT NULL,
    head TEXT NOT NULL,
    noticed_at REAL NOT NULL,
    files TEXT,
    PRIMARY KEY (fqn, signature)
);
CREATE INDEX noticed_changes_by_agent ON noticed_changes (agent_id);

-- The files that have changed since they were last searched for those changes' names.
CREATE TABLE unsearched_files (entry INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE);
