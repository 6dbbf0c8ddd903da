-- Agents whose id a shared backend has confirmed. `created` tells that entry from another with the same id.
CREATE TABLE shared_ids (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    created TEXT NOT NULL
) WITHOUT ROWID;

-- Folders that have yet to follow an adopted id. They are first set aside, since ids may change places.
CREATE TABLE folder_moves (old_id TEXT PRIMARY KEY, new_id TEXT NOT NULL, is_aside INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;

-- What a problem's key is the hash of. It holds ids, so the key changes when one is adopted.
ALTER TABLE problems ADD COLUMN basis TEXT NOT NULL DEFAULT '';

-- What was saved to the registry as a backend, as JSON. It may speak of code that has no agent here.
CREATE TABLE saved_entries (entry TEXT NOT NULL);
