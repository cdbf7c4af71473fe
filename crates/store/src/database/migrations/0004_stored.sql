-- Whose each response, item, conversation, file and batch is. `mark` is the hash of its id, `owner` its
-- client's name in `spending`, and `kind` the endpoint that made it.
CREATE TABLE stored_ids (
    mark BIGINT NOT NULL,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    notes TEXT NOT NULL,
    created_at BIGINT NOT NULL, -- in microseconds, to keep the order
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (mark, owner)
);
CREATE INDEX stored_ids_by_expiry ON stored_ids (expires_at);
CREATE INDEX stored_ids_by_owner ON stored_ids (owner, kind) WHERE kind <> '/responses';

-- Background responses and batches whose tokens are still counted by estimate.
CREATE TABLE jobs (
    request_id TEXT PRIMARY KEY,
    mark BIGINT NOT NULL,
    check_at BIGINT NOT NULL,
    job TEXT NOT NULL
);
CREATE INDEX jobs_by_mark ON jobs (mark);
