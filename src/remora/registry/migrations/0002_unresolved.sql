-- The names that each file calls without a known target. `calls` has a line for each scope: the scope and then its
-- names, each followed by a tab. A row for each name would slow the first scan, and one text is quick to search.
CREATE TABLE link_unresolved (file_id INTEGER PRIMARY KEY, is_cut_short INTEGER NOT NULL, calls TEXT NOT NULL);

-- Only linking fills it, so the next pass must read every file again.
UPDATE files SET parser = 0;
