-- The record of test runs. `registry/tables/recorded.py` explains the columns.
CREATE TABLE test_inputs (
    number INTEGER PRIMARY KEY,
    sort TEXT NOT NULL,
    agent_id TEXT,
    subject TEXT NOT NULL,
    version TEXT NOT NULL
);
CREATE INDEX test_inputs_by_agent ON test_inputs (agent_id);

CREATE TABLE recorded_tests (test_id TEXT PRIMARY KEY, outcome TEXT NOT NULL, places TEXT NOT NULL, inputs BLOB NOT NULL);
CREATE TABLE seen_calls (callee INTEGER NOT NULL, caller INTEGER NOT NULL, PRIMARY KEY (callee, caller)) WITHOUT ROWID;
CREATE TABLE outlines (source_digest TEXT PRIMARY KEY, outline TEXT NOT NULL);
