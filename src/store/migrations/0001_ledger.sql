-- Instants are milliseconds since the epoch.

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    refused_cause TEXT,
    refused_at BIGINT
);

CREATE TABLE blocks (
    account TEXT NOT NULL,
    model TEXT NOT NULL, -- empty for every model
    cause TEXT NOT NULL,
    reason TEXT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT NOT NULL,
    PRIMARY KEY (account, model, cause)
);

CREATE TABLE usage_totals (
    account TEXT PRIMARY KEY,
    requests BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    unmeasured_calls BIGINT NOT NULL
);
