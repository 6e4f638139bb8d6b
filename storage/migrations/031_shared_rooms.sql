-- +goose Up

ALTER TABLE room_lines
    ADD person_id bigint  NOT NULL DEFAULT 0,  -- 0 for the bot's
    ADD account   text    NOT NULL DEFAULT '',
    ADD thread    text    NOT NULL DEFAULT '', -- the key of the thread's first line
    ADD reply_to  text    NOT NULL DEFAULT '',
    ADD edited    boolean NOT NULL DEFAULT false,
    ADD forwarded boolean NOT NULL DEFAULT false,
    ADD writer_id bigint  NOT NULL DEFAULT 0;  -- whose words they are, however often they were forwarded
CREATE INDEX room_lines_order ON room_lines (thread, channel_id, id);
CREATE INDEX room_lines_replies ON room_lines (reply_to, channel_id);
