-- `base` is the agent's source as its turn saw it, and `source` what should replace it. `diff` is text in `encoding`.
-- An outdated proposal becomes pending again if its code comes back.
CREATE TABLE proposals (
    number INTEGER PRIMARY KEY,
    proposal_id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    turn_id TEXT NOT NULL UNIQUE,
    task_id TEXT,
    depth INTEGER NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('pending', 'outdated', 'accepted', 'rejected', 'superseded')),
    reason TEXT NOT NULL,
    rejection TEXT,
    name TEXT NOT NULL,
    base TEXT NOT NULL,
    source TEXT NOT NULL,
    diff TEXT NOT NULL,
    encoding TEXT NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX proposals_by_agent ON proposals (agent_id);

-- The one set of files that is being replaced: see `core.writes`. `proposal_ids` is a JSON array.
CREATE TABLE writes (
    path TEXT PRIMARY KEY,
    old BLOB NOT NULL,
    new BLOB NOT NULL,
    draft TEXT NOT NULL,
    proposal_ids TEXT NOT NULL,
    depth INTEGER NOT NULL,
    stage TEXT NOT NULL CHECK (stage IN ('planned', 'drafted', 'undoing', 'written'))
);
