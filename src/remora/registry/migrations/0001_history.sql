-- An agent's life. `before` is the agent as it was, kept where a link was made so that the link can be undone.
CREATE TABLE history (
    entry_id INTEGER PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    time REAL NOT NULL,
    cause TEXT NOT NULL,
    kinds TEXT NOT NULL,
    fqn TEXT NOT NULL,
    old_fqn TEXT,
    confidence REAL,
    before TEXT
);
CREATE INDEX history_by_agent ON history (agent_id);

-- Ids that turned out to be another agent. `brought` lists the memory that came along.
CREATE TABLE aliases (
    alias_id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    merged_at REAL NOT NULL,
    brought TEXT NOT NULL DEFAULT '{}'
) WITHOUT ROWID;
CREATE INDEX aliases_by_agent ON aliases (agent_id);

-- Places that a user has said are not this agent's.
CREATE TABLE kept_apart (
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    fqn TEXT NOT NULL,
    PRIMARY KEY (agent_id, fqn)
) WITHOUT ROWID;
