-- For a guard: the line and digest of each statement that binds its code's name again and has not been confirmed, as JSON.
-- `looked_in` is the version of the file, and the fqn, for which that was worked out.
ALTER TABLE notes ADD COLUMN rebindings TEXT NOT NULL DEFAULT '[]';
ALTER TABLE notes ADD COLUMN looked_in TEXT NOT NULL DEFAULT '';
