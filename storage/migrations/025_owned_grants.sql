-- +goose Up

-- The account whose owning the bot is the only reason for a grant, if it is.
ALTER TABLE grants ADD owner text NOT NULL DEFAULT '';
CREATE INDEX grants_owned ON grants (workspace_id) WHERE owner <> '' AND NOT revoked;
