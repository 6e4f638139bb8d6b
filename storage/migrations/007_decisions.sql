-- +goose Up

-- Finds the last decision in a conversation.
CREATE INDEX audit_decisions ON audit (channel_id, id) WHERE kind = 'decision';
