-- +goose Up

ALTER TABLE runs ADD COLUMN borrowed boolean NOT NULL DEFAULT false; -- it has read another channel's memory

ALTER TABLE cards ADD COLUMN about json; -- for a card on memory or on a link

-- People of one circle are one human, whose profiles are read together. A link gives no authority.
CREATE TABLE links (
    person_id bigint PRIMARY KEY REFERENCES people,
    circle    bigint NOT NULL
);
CREATE INDEX links_circle ON links (circle);
CREATE SEQUENCE link_circles;

CREATE TABLE link_codes (
    person_id  bigint PRIMARY KEY REFERENCES people,
    digest     text   NOT NULL UNIQUE,
    channel_id bigint NOT NULL, -- the DM where it was asked for
    expires_at timestamptz NOT NULL
);

-- The origin of the entries that commands have shown in a channel.
CREATE TABLE shown_origins (
    channel_id bigint  PRIMARY KEY,
    outside    text    NOT NULL,
    local_only boolean NOT NULL
);

-- A run's working notes go with it, whichever statement ends it.
-- +goose StatementBegin
CREATE FUNCTION drop_task_notes() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    notes bigint;
BEGIN
    DELETE FROM memory_partitions WHERE bot_id = NEW.bot_id AND kind = 'task' AND key = NEW.id::text RETURNING id INTO notes;
    IF FOUND THEN
        DELETE FROM memory_postings WHERE partition_id = notes;
        DELETE FROM memory_tombstones WHERE partition_id = notes;
        DELETE FROM memories WHERE partition_id = notes;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER ended AFTER UPDATE OF finished_at ON runs FOR EACH ROW WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION drop_task_notes();
