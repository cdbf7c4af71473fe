-- Instants are milliseconds since the epoch.

-- An account's record, one JSON value for each part that changes by itself.
CREATE TABLE facts (
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    weight BIGINT NOT NULL,
    PRIMARY KEY (account, name)
);

CREATE TABLE usage_totals (
    account TEXT PRIMARY KEY,
    requests BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    unmeasured_calls BIGINT NOT NULL
);

-- Accounts added through the admin routes; the config file holds the others.
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE grants (
    account TEXT PRIMARY KEY,
    generation BIGINT NOT NULL DEFAULT 0,
    sealed TEXT,
    notes TEXT NOT NULL DEFAULT '{}',
    claim_holder TEXT,
    claim_until BIGINT
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- A mark is the hash of a conversation's key, of a response's id or of a piece of reasoning.
CREATE TABLE pins (
    mark BIGINT PRIMARY KEY,
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    used_at BIGINT NOT NULL
);
CREATE INDEX pins_by_age ON pins (used_at);

CREATE TABLE usage_hours (
    hour BIGINT NOT NULL,
    client TEXT NOT NULL,
    model TEXT NOT NULL,
    account TEXT NOT NULL,
    requests BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    unmeasured_calls BIGINT NOT NULL,
    PRIMARY KEY (hour, client, model, account)
);

-- Tokens charged against a client's budget. A period is `total`, a month or a day.
CREATE TABLE spending (
    client TEXT NOT NULL,
    period TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (client, period)
);

CREATE TABLE client_keys (
    name TEXT PRIMARY KEY,
    hash TEXT, -- SHA-256; null once revoked
    terms TEXT NOT NULL
);

CREATE TABLE walks (
    request_id TEXT PRIMARY KEY,
    ended_at BIGINT NOT NULL,
    walk TEXT NOT NULL
);
CREATE INDEX walks_by_age ON walks (ended_at);

CREATE TABLE journal (
    written_at BIGINT NOT NULL, -- in microseconds, to keep the order
    entry TEXT NOT NULL
);
CREATE INDEX journal_by_age ON journal (written_at);

-- Counts the changes to each part of the ledger, so that other nodes know what to read again.
CREATE TABLE revisions (
    topic TEXT PRIMARY KEY,
    revision BIGINT NOT NULL
);
INSERT INTO revisions VALUES ('facts', 0), ('usage', 0), ('grants', 0), ('roster', 0);
