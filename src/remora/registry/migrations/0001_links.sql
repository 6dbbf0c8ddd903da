-- Each file as it last parsed. `uses` is compressed. `consulted` is what resolving it read: see linking/changes.py.
CREATE TABLE link_files (file_id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, interface TEXT NOT NULL, uses BLOB NOT NULL);
CREATE TABLE link_reads (file_id INTEGER PRIMARY KEY, consulted TEXT NOT NULL);

-- The files that consulted an input, by its CRC-32. A collision costs a needless resolution.
CREATE TABLE link_inputs (input INTEGER NOT NULL, file_id INTEGER NOT NULL, PRIMARY KEY (input, file_id)) WITHOUT ROWID;

-- Links join places and not ids, so they hold whichever agent is there. `sources` maps the part of each fqn after
-- `::` to its kinds of link: c(all), b(ase), i(mport) and u(se).
CREATE TABLE links (
    file_id INTEGER NOT NULL,
    target TEXT NOT NULL,
    sources TEXT NOT NULL,
    PRIMARY KEY (file_id, target)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);

-- `doubts` is what other files could do to make the use work, and `is_doubted` whether one does.
CREATE TABLE problems (
    key TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    path TEXT NOT NULL,
    line INTEGER NOT NULL,
    message TEXT NOT NULL,
    target_path TEXT NOT NULL,
    name TEXT NOT NULL,
    once_worked INTEGER NOT NULL,
    former_id TEXT,
    place TEXT,
    doubts TEXT NOT NULL,
    is_doubted INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX problems_by_agent ON problems (agent_id);
CREATE INDEX problems_by_path ON problems (path);
CREATE INDEX problems_by_target ON problems (target_path);

CREATE TABLE baseline (key TEXT PRIMARY KEY) WITHOUT ROWID;
