-- +goose Up

-- A card asks about one or more calls of a run.
ALTER TABLE cards
    DROP COLUMN call_id,
    ADD COLUMN tools      json,
    ADD COLUMN lasting    integer     NOT NULL DEFAULT 0,
    ADD COLUMN approvals  integer     NOT NULL DEFAULT 1,
    ADD COLUMN note       text        NOT NULL DEFAULT '',
    ADD COLUMN created_at timestamptz NOT NULL DEFAULT now(),
    ADD COLUMN due_at     timestamptz NOT NULL DEFAULT now(); -- its next reminder, or its expiry

ALTER TABLE calls
    ADD COLUMN card_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN ran_at  timestamptz; -- when it changed something, or may have
CREATE INDEX calls_asked ON calls USING hash (arguments) WHERE state = 'asked';
CREATE INDEX calls_ran ON calls (tool, ran_at) WHERE ran_at IS NOT NULL;

-- A row is deleted when it is revoked or voided. The audit trail keeps its history.
CREATE TABLE standing_approvals (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    bot_id       bigint NOT NULL,
    channel_id   bigint NOT NULL,
    run_id       bigint NOT NULL, -- 0: any run
    card_id      bigint NOT NULL,
    tool         text   NOT NULL,
    binding      text   NOT NULL,
    fingerprint  text   NOT NULL,
    account      text   NOT NULL,
    expires_at   timestamptz NOT NULL
);
CREATE INDEX standing_approvals_tool ON standing_approvals (channel_id, tool);
