-- +goose Up

-- The tools of a resource that names them only after connecting. A row is made at first sight.
CREATE TABLE remote_tools (
    workspace_id bigint NOT NULL REFERENCES workspaces,
    resource     text   NOT NULL,
    state        bytea  NOT NULL,           -- JSON, which may hold what jsonb refuses
    revision     bigint NOT NULL DEFAULT 1,
    PRIMARY KEY (workspace_id, resource)
);
