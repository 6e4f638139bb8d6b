-- +goose Up

CREATE INDEX runs_channel ON runs (channel_id, id);

-- A row says that a change to a file or host is under way. It counts while its node lives, and not past expires_at.
CREATE TABLE holds (
    workspace_id bigint      NOT NULL,
    key          text        NOT NULL,
    token        text        NOT NULL,
    node_id      integer     NOT NULL, -- 0 for a process that is no node
    expires_at   timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, key)
);
