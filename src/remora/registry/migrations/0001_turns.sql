-- The queue, the leases and the log of turns.
CREATE TABLE turns (
    number INTEGER PRIMARY KEY,
    turn_id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    role TEXT,
    status TEXT NOT NULL CHECK (status IN ('queued', 'running', 'done', 'failed', 'skipped')),
    -- ask, task, user or agent (whose message it answers), or change.
    origin TEXT NOT NULL,
    cause TEXT NOT NULL,
    -- The number of the event that began it all.
    chain INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    task_id TEXT,
    key TEXT,
    -- Names one attempt, and the file that its process keeps locked.
    holder TEXT,
    reserved_tokens INTEGER NOT NULL DEFAULT 0,
    -- The agent as the running attempt sees it.
    seen TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    finished_at REAL,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    tool_calls TEXT NOT NULL DEFAULT '[]',
    reply TEXT NOT NULL DEFAULT '',
    error TEXT,
    proposal_id TEXT,
    -- The effects that live in files, from the commit until they are written.
    unwritten TEXT
);
CREATE UNIQUE INDEX turns_lease ON turns (agent_id) WHERE status = 'running';
CREATE UNIQUE INDEX turns_by_key ON turns (key) WHERE status = 'done';
CREATE INDEX turns_by_agent ON turns (agent_id);
CREATE INDEX turns_by_status ON turns (status);
CREATE INDEX turns_by_chain ON turns (chain);
CREATE INDEX turns_unwritten ON turns (number) WHERE unwritten IS NOT NULL;

-- The inbox rows that a turn is to answer. A row goes with the last turn that answers it.
CREATE TABLE answers (
    turn_id TEXT NOT NULL REFERENCES turns (turn_id) ON DELETE CASCADE,
    inbox_id INTEGER NOT NULL REFERENCES inbox ON DELETE CASCADE,
    PRIMARY KEY (turn_id, inbox_id)
) WITHOUT ROWID;
CREATE INDEX answers_by_row ON answers (inbox_id);
CREATE INDEX inbox_by_seq ON inbox (seq);
CREATE INDEX inbox_messages ON inbox (inbox_id) WHERE topic IS NULL;

-- What a role found in each recent version of an agent. `handled_fqn` is set if it ran because that code changed.
CREATE TABLE verdicts (
    verdict_id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    role TEXT NOT NULL,
    hash TEXT NOT NULL,
    handled_fqn TEXT,
    findings TEXT NOT NULL,
    UNIQUE (agent_id, role, hash)
);

CREATE TABLE spending (day TEXT PRIMARY KEY, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL) WITHOUT ROWID;
