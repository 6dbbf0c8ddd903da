-- An index of the note files, which are the truth. A file that is no note has a `problem` and no row in `notes`.
CREATE TABLE note_files (
    note_id TEXT PRIMARY KEY,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    content_digest TEXT NOT NULL,
    problem TEXT
) WITHOUT ROWID;

-- `agent_id` is no foreign key: it may be an alias, so that undoing the alias gives the note back.
-- `tried` and `tried_at` are the registry's revision and the time when the note's code was last looked for.
CREATE TABLE notes (
    note_id TEXT PRIMARY KEY REFERENCES note_files ON DELETE CASCADE,
    agent_id TEXT,
    is_guess INTEGER NOT NULL,
    tried TEXT NOT NULL,
    tried_at REAL NOT NULL,
    kind TEXT NOT NULL,
    shared INTEGER NOT NULL,
    author TEXT NOT NULL,
    written TEXT NOT NULL,
    noted_fqn TEXT NOT NULL,
    noted_path TEXT NOT NULL,
    noted_digest TEXT NOT NULL,
    text TEXT NOT NULL,
    anchor TEXT NOT NULL
);

CREATE VIEW attached_notes AS
SELECT notes.*, agents.agent_id AS holder, agents.status, agents.fqn, agents.file_path, agents.start_line
FROM notes
LEFT JOIN aliases ON alias_id = notes.agent_id
LEFT JOIN agents ON agents.agent_id = coalesce(aliases.agent_id, notes.agent_id);
