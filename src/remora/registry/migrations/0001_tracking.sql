-- What an orphan is found by: `identity.index_keys`. Active agents have none.
CREATE TABLE orphan_keys (
    key INTEGER NOT NULL,
    orphaned_at INTEGER NOT NULL,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    PRIMARY KEY (key, orphaned_at, agent_id)
) WITHOUT ROWID;
CREATE INDEX orphan_keys_by_agent ON orphan_keys (agent_id);

-- Agents born lately, with the HEAD and the hash that they were born with. An elder may still take their place.
CREATE TABLE births (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    born_at REAL NOT NULL,
    head TEXT NOT NULL,
    first_hash TEXT NOT NULL,
    first_name TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX births_by_time ON births (born_at);
CREATE INDEX births_by_hash ON births (first_hash);
CREATE INDEX births_by_name ON births (first_name);

-- The HEAD after which this was the first version to be left. It is probably the committed one, so it is never dropped.
ALTER TABLE bindings ADD COLUMN first_after TEXT;

CREATE INDEX orphans_by_fqn ON agents (fqn, updated_at) WHERE status = 'orphaned';
CREATE INDEX orphans_by_removal ON agents (file_path, updated_at) WHERE status = 'orphaned';

CREATE TRIGGER restored_agents_lose_their_keys AFTER UPDATE OF status ON agents
WHEN old.status = 'orphaned' AND new.status = 'active'
BEGIN
    DELETE FROM orphan_keys WHERE agent_id = new.agent_id;
END;
CREATE INDEX active_by_hash ON agents (hash) WHERE status = 'active';
