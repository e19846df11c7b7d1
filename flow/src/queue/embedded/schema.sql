-- A message's id is its place in line: (9 - priority) << 59, plus a number from `sequence` that is never used again.
-- `header` is a postcard encoding. The body is in `body`, or else in the file `file` of the folder `bodies`.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    message_id BLOB NOT NULL,
    correlation_id BLOB,
    expires INTEGER,
    due INTEGER,
    file TEXT,
    header BLOB NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX by_queue ON messages (queue);
CREATE INDEX by_message_id ON messages (queue, message_id);
CREATE INDEX by_correlation_id ON messages (queue, correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX by_due ON messages (queue, due) WHERE due IS NOT NULL;
CREATE INDEX by_expiry ON messages (expires) WHERE expires IS NOT NULL;
CREATE INDEX by_file ON messages (file) WHERE file IS NOT NULL;

CREATE TABLE sequence (next INTEGER NOT NULL) STRICT;
INSERT INTO sequence VALUES (1);

-- The messages that a session has got and not yet committed.
CREATE TABLE leases (message INTEGER PRIMARY KEY, owner TEXT NOT NULL, session INTEGER NOT NULL, message_group TEXT) STRICT;
CREATE INDEX by_group ON leases (message_group) WHERE message_group IS NOT NULL;
CREATE TABLE backouts (message INTEGER PRIMARY KEY, count INTEGER NOT NULL, interruptions INTEGER NOT NULL) STRICT;

-- The sequence numbers from `first` up to `next` are puts that are not committed. Deleting the row commits them.
CREATE TABLE stages (first INTEGER PRIMARY KEY, next INTEGER NOT NULL, owner TEXT NOT NULL, session INTEGER NOT NULL) STRICT;

CREATE TABLE temporary_queues (queue TEXT PRIMARY KEY, owner TEXT NOT NULL, session INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE subscriptions (queue TEXT PRIMARY KEY, topic TEXT NOT NULL, selector TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX by_topic ON subscriptions (topic);
