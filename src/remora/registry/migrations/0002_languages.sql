-- `kind` is the language's own word for the code. It is empty where that is `node_type`.
ALTER TABLE agents ADD COLUMN language TEXT NOT NULL DEFAULT 'python';
ALTER TABLE agents ADD COLUMN kind TEXT NOT NULL DEFAULT '';
