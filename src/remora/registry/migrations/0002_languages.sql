-- `kind` is the language's own word for the code. It is empty where that is `node_type`.
ALTER TABLE agents ADD COLUMN language TEXT NOT NULL DEFAULT 'python';
ALTER TABLE agents ADD COLUMN kind TEXT NOT NULL DEFAULT '';

-- Variables and text files have agents only while something is pinned to them.
CREATE INDEX agents_on_demand ON agents (file_path) WHERE (node_type = 'variable' OR language = 'text');
