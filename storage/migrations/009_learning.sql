-- +goose Up

ALTER TABLE bots ADD learn_after bigint NOT NULL DEFAULT 0; -- in nanoseconds; 0: the default, negative: never

-- Runs that have ended and have no episode yet.
CREATE TABLE ended_runs (
    workspace_id bigint NOT NULL,
    run_id       bigint NOT NULL,
    PRIMARY KEY (workspace_id, run_id)
);

-- How far extraction has read each conversation.
CREATE TABLE lessons (
    conversation_id text COLLATE "C" PRIMARY KEY,
    bot_id          bigint NOT NULL,
    channel_id      bigint NOT NULL,
    through         timestamptz NOT NULL,
    active_at       timestamptz, -- when a run last ended; null while there is nothing to do
    attempts        integer NOT NULL DEFAULT 0,
    not_before      timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX lessons_open ON lessons (bot_id, active_at) WHERE active_at IS NOT NULL;

-- Messages that a forgotten entry rested on. Nothing is learned from them again.
CREATE TABLE disregarded (
    message_id bigint PRIMARY KEY REFERENCES messages ON DELETE CASCADE
);

CREATE INDEX memories_episode ON memories ((message_ids[1])) WHERE source = 'episode';
CREATE INDEX memories_extracted ON memories (conversation_id, id) WHERE source = 'extracted';
CREATE INDEX memories_citing ON memories USING gin (message_ids) WITH (fastupdate = off) WHERE source IN ('extracted', 'bot');

-- Whichever statement rewords, blanks or deletes a message takes along what rests on it, unless a person has
-- vouched for that. The runs of a reworded message get new episodes. Notes outlast the retention of a person's
-- message, which is the one statement that clears its account and keeps its author. Nothing would write the bot's
-- own notes again, so a rewording leaves those for learn.Reworded to judge.
-- +goose StatementBegin
CREATE FUNCTION message_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM memories WHERE source = 'episode' AND message_ids[1] = OLD.id AND channel_id = OLD.channel_id AND NOT pinned AND NOT confirmed;
    IF TG_OP = 'UPDATE' AND NEW.account = '' AND NEW.author_id <> 0 THEN
        RETURN NULL;
    END IF;
    DELETE FROM memories WHERE source IN ('extracted', 'bot') AND message_ids @> ARRAY[OLD.id] AND channel_id = OLD.channel_id AND NOT pinned AND NOT confirmed
        AND (source = 'extracted' OR TG_OP = 'DELETE' OR NEW.kind = 'deleted');
    IF TG_OP = 'UPDATE' AND NEW.kind <> 'deleted' THEN
        INSERT INTO ended_runs SELECT workspace_id, id FROM runs WHERE message_id = OLD.id AND finished_at IS NOT NULL ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER changed AFTER UPDATE OF kind, text ON messages FOR EACH ROW
    WHEN (OLD.text <> NEW.text OR NEW.kind = 'deleted' AND OLD.kind <> 'deleted') EXECUTE FUNCTION message_changed();
CREATE TRIGGER dropped AFTER DELETE ON messages FOR EACH ROW
    WHEN (OLD.kind NOT IN ('ignored', 'deleted')) EXECUTE FUNCTION message_changed();
