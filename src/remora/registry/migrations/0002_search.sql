-- In format 1, the first search made an index of names and notes. Search needs none.
DROP TRIGGER IF EXISTS search_born;
DROP TRIGGER IF EXISTS search_deleted;
DROP TRIGGER IF EXISTS search_changed;
DROP TABLE IF EXISTS search_queue;
DROP TABLE IF EXISTS search_words;
DROP TABLE IF EXISTS searched;
