-- +goose Up
ALTER TABLE outbox
    ADD draft_id text    NOT NULL DEFAULT '',    -- the platform's id of a draft that the row has taken from the drafts
    ADD rewrites boolean NOT NULL DEFAULT false; -- that draft is edited into the first part, rather than deleted after it
