-- +goose Up

-- A person's chat with a bot in the console. No platform keeps it, so the gateway does.
-- A shared room has the person 0 and no bot: its channel's settings name the bot and the members.
CREATE TABLE rooms (
    channel_id   bigint PRIMARY KEY,
    workspace_id bigint NOT NULL,
    person_id    bigint NOT NULL,
    bot_id       bigint,
    revision     bigint NOT NULL DEFAULT 0, -- every change raises it, so its lock orders them
    working      jsonb  NOT NULL DEFAULT '{}', -- for each thread, the line that the bot is busy with
    UNIQUE (person_id, bot_id)
);

CREATE TABLE room_lines (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint  NOT NULL,
    channel_id   bigint  NOT NULL REFERENCES rooms ON DELETE CASCADE,
    key          text    NOT NULL,
    revision     bigint  NOT NULL,
    state        text    NOT NULL,
    text         text    NOT NULL,
    html         text    NOT NULL,
    card         json,
    files        json,
    created_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (channel_id, key)
);
CREATE INDEX room_lines_news ON room_lines (channel_id, revision);

CREATE TABLE room_files (
    line_id bigint  NOT NULL REFERENCES room_lines ON DELETE CASCADE,
    number  integer NOT NULL,
    data    bytea   NOT NULL,
    PRIMARY KEY (line_id, number)
);
