CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- An empty name marks a row that came without one (a bare registry, or `upsert`): it is matched by path, type and lines.
CREATE TABLE agents (
    agent_id TEXT PRIMARY KEY,
    node_type TEXT NOT NULL,
    file_path TEXT NOT NULL,
    parent_id TEXT,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'orphaned')),
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    fqn TEXT NOT NULL DEFAULT '',
    hash TEXT NOT NULL DEFAULT ''
);
CREATE INDEX agents_by_file ON agents (file_path, status);
CREATE INDEX agents_by_fqn ON agents (fqn);
CREATE INDEX agents_by_name ON agents (name);

-- Ids of deleted agents, which are never given out again.
CREATE TABLE retired_ids (agent_id TEXT PRIMARY KEY) WITHOUT ROWID;

-- Agents whose folder is behind the registry. With an error, the last attempt failed.
CREATE TABLE unfinished (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    error TEXT
) WITHOUT ROWID;

-- Text by its SHA-256, compressed with zlib.
CREATE TABLE sources (digest TEXT PRIMARY KEY, text BLOB NOT NULL);

-- An active agent's source is its lines of its file's last good source. An orphan has its own copy.
CREATE TABLE agent_code (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    source_digest TEXT,
    signature TEXT NOT NULL,
    fingerprint TEXT NOT NULL
);
CREATE INDEX agent_code_by_source ON agent_code (source_digest) WHERE source_digest IS NOT NULL;

-- Where an agent once was, and with what code.
CREATE TABLE bindings (
    fqn TEXT NOT NULL,
    hash TEXT NOT NULL,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    left_at REAL NOT NULL,
    by_git INTEGER NOT NULL,
    PRIMARY KEY (fqn, hash)
) WITHOUT ROWID;
CREATE INDEX bindings_by_agent ON bindings (agent_id);

-- `stamp` and `digest` describe the bytes last seen, and are empty when those must be read or parsed again.
-- `source_digest` is the last text that parsed.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL DEFAULT '',
    digest TEXT NOT NULL DEFAULT '',
    parser INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    source_digest TEXT
) WITHOUT ROWID;
CREATE INDEX files_by_source ON files (source_digest);

CREATE TABLE skipped (path TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE memories (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    chat_history TEXT NOT NULL DEFAULT '[]',
    connections TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL, time TEXT NOT NULL, body TEXT NOT NULL);

-- Custom subscriptions only. They lie dormant while their agent is orphaned.
CREATE TABLE subscriptions (
    subscription_id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    pattern TEXT NOT NULL,
    UNIQUE (agent_id, pattern)
);
CREATE TABLE subscription_keys (
    key TEXT NOT NULL,
    subscription_id INTEGER NOT NULL REFERENCES subscriptions ON DELETE CASCADE,
    PRIMARY KEY (key, subscription_id)
) WITHOUT ROWID;
CREATE INDEX subscription_keys_by_subscription ON subscription_keys (subscription_id);

-- A row holds its own copy of the event, so it outlives the log. Unclaimed rows with one topic coalesce.
CREATE TABLE inbox (
    inbox_id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    topic TEXT,
    seq INTEGER NOT NULL,
    claimed_by TEXT,
    event TEXT NOT NULL,
    old_source TEXT
);
CREATE INDEX inbox_by_agent ON inbox (agent_id, seq);
CREATE UNIQUE INDEX inbox_topics ON inbox (agent_id, topic) WHERE topic IS NOT NULL AND claimed_by IS NULL;
