-- `finding` is what was dismissed, as JSON. It is NULL in a row from format 1 until that finding is seen again.
-- `origin` is empty if the registry itself shows the finding. Otherwise only a check does, so the dismissal ends when the
-- files whose digest is `watched` change.
ALTER TABLE dismissals ADD COLUMN finding TEXT;
ALTER TABLE dismissals ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE dismissals ADD COLUMN watched TEXT NOT NULL DEFAULT '';

-- What the latest check of each origin reported, so that `dismiss` knows those ids.
CREATE TABLE reported (origin TEXT PRIMARY KEY, findings TEXT NOT NULL);
