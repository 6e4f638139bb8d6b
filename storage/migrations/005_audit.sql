-- +goose Up

-- seq and hash are null until the sealer has chained a row. seq is not unique, so that a row
-- which someone has put in by hand is reported by a check and does not stop the sealer.
ALTER TABLE audit
    ADD COLUMN requester_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN ancestors    text[] NOT NULL DEFAULT '{}', -- the bot's at the time, eldest first
    ADD COLUMN seq          bigint,
    ADD COLUMN hash         bytea;
CREATE INDEX audit_unsealed ON audit (workspace_id, id) WHERE seq IS NULL;
CREATE INDEX audit_sealed ON audit (workspace_id, seq, id) WHERE seq IS NOT NULL;
CREATE INDEX audit_run ON audit (run_id);
CREATE INDEX audit_erasures ON audit (workspace_id) WHERE kind = 'erasure';

-- Signed checkpoints: the last row that was pruned, and the last that was sealed.
CREATE TABLE audit_chains (
    workspace_id bigint PRIMARY KEY REFERENCES workspaces,
    base         json   NOT NULL DEFAULT '{}',
    head         json   NOT NULL DEFAULT '{}'
);

CREATE INDEX runs_message ON runs (message_id);
CREATE INDEX cards_run ON cards (run_id);
