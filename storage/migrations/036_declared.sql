-- +goose Up

-- The few rows that a config speaks of, among the many that guests add. A plain reply writes to neither index.
CREATE INDEX channels_declared ON channels (workspace_id) WHERE declared IS NOT NULL;
CREATE INDEX people_budgeted ON people (workspace_id) WHERE budget <> '{}';
