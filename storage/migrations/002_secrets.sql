-- +goose Up

-- No private key is here: only the root's public key and the master key's check value.
CREATE TABLE key_marks (
    kind text  PRIMARY KEY,
    mark bytea NOT NULL
);

-- All values are sealed with the master key in force.
CREATE TABLE secrets (
    workspace_id  bigint      NOT NULL REFERENCES workspaces,
    name          text        NOT NULL,
    kind          text        NOT NULL,
    sealed        bytea       NOT NULL,
    version       uuid        NOT NULL DEFAULT gen_random_uuid(), -- changes with the value
    changed_at    timestamptz NOT NULL DEFAULT now(),
    claimed_until timestamptz NOT NULL DEFAULT '-infinity',       -- while a node refreshes it
    PRIMARY KEY (workspace_id, name)
);
