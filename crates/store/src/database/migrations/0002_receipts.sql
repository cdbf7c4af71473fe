-- The last batch that each run of a gateway has committed, so that none is counted twice.
CREATE TABLE receipts (
    run TEXT PRIMARY KEY,
    batch BIGINT NOT NULL,
    written_at BIGINT NOT NULL
);
