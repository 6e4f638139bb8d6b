-- +goose Up

-- Part of the directory. A bot's private key is derived from the root's with id and generation, and is never stored.
CREATE TABLE identities (
    bot_id     bigint  PRIMARY KEY REFERENCES bots,
    id         text    NOT NULL UNIQUE,
    generation integer NOT NULL,
    state      text    NOT NULL CHECK (state IN ('active', 'paused', 'revoked')),
    card       text    NOT NULL, -- a compact JWS
    signer     text    NOT NULL  -- the label of the key that signed it; empty for the root
);

-- Runs that wait for their bot to be resumed.
CREATE TABLE paused_runs (
    run_id bigint PRIMARY KEY,
    bot_id bigint NOT NULL
);
CREATE INDEX paused_runs_bot ON paused_runs (bot_id);
