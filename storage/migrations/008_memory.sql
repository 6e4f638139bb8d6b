-- +goose Up

-- Whoever changes a partition's entries holds its row.
CREATE TABLE memory_partitions (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL,
    bot_id       bigint NOT NULL,
    kind         text   NOT NULL CHECK (kind IN ('global', 'channel', 'person', 'task', 'resource')),
    key          text COLLATE "C" NOT NULL,
    next_seq     integer NOT NULL DEFAULT 0,
    entries      integer NOT NULL DEFAULT 0,
    length       bigint  NOT NULL DEFAULT 0, -- of all entries, in terms
    UNIQUE (bot_id, kind, key)
);

CREATE TABLE memories (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id    bigint  NOT NULL,
    bot_id          bigint  NOT NULL,
    partition_id    bigint  NOT NULL,
    seq             integer NOT NULL, -- its place in the partition
    text            text    NOT NULL,
    digest          text COLLATE "C" NOT NULL,
    topic           text    NOT NULL,
    author_name     text    NOT NULL,
    source          text    NOT NULL CHECK (source IN ('person', 'bot', 'extracted', 'import', 'episode')),
    external_id     text    NOT NULL,
    conversation_id text COLLATE "C" NOT NULL,
    message_ids     bigint[] NOT NULL,
    author_id       bigint  NOT NULL,
    channel_id      bigint  NOT NULL,
    outside         text    NOT NULL,
    local_only      boolean NOT NULL,
    pinned          boolean NOT NULL,
    confirmed       boolean NOT NULL,
    superseded_by   bigint  NOT NULL DEFAULT 0,
    expires_at      timestamptz,
    created_at      timestamptz NOT NULL,
    terms           text[]  NOT NULL, -- those whose postings hold it
    length          integer NOT NULL,
    embedded        text COLLATE "C" NOT NULL DEFAULT '' -- the embedder that has dealt with it
);
CREATE INDEX memories_order ON memories (partition_id, seq);
CREATE INDEX memories_digest ON memories (partition_id, digest);
CREATE INDEX memories_notes ON memories (partition_id, seq) WHERE source <> 'episode' AND outside = '' AND superseded_by = 0;
CREATE INDEX memories_pinned ON memories ((-partition_id)) WHERE pinned; -- a key that no other index can serve
CREATE INDEX memories_history ON memories (superseded_by) WHERE superseded_by <> 0;
CREATE INDEX memories_expiring ON memories (workspace_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX memories_embedded ON memories (bot_id, embedded);

-- The inverted index. A row has four bytes for each entry that holds the term, among 1,024 consecutive
-- ones: two for seq % 1024, one for how often the term occurs, one for the entry's length.
CREATE TABLE memory_postings (
    partition_id bigint  NOT NULL,
    block        integer NOT NULL,
    term         text COLLATE "C" NOT NULL,
    data         bytea   NOT NULL,
    PRIMARY KEY (partition_id, term, block)
);
ALTER TABLE memory_postings ALTER data SET STORAGE PLAIN;

-- What a person had forgotten. It holds digests only: of the text, and of each of its terms.
CREATE TABLE memory_tombstones (
    partition_id bigint NOT NULL,
    digest       text COLLATE "C" NOT NULL,
    terms        text[] NOT NULL,
    PRIMARY KEY (partition_id, digest)
);

-- The signs are apart from the vectors, so that a search scans few pages.
CREATE TABLE memory_signs (
    memory_id    bigint PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    partition_id bigint NOT NULL,
    embedder     text COLLATE "C" NOT NULL,
    episode      boolean NOT NULL,
    signs        bit varying NOT NULL
);
CREATE INDEX memory_signs_partition ON memory_signs (partition_id, embedder);
CREATE TABLE memory_vectors (
    memory_id bigint PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    vector    real[] NOT NULL
);

-- Triggers keep the index right, whichever statement deletes an entry or takes terms from it.
-- +goose StatementBegin
CREATE FUNCTION unpost(part bigint, word text, blk integer, slots integer[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE memory_postings SET data = (
        SELECT coalesce(string_agg(substr(data, i + 1, 4), ''), '') FROM generate_series(0, length(data) - 4, 4) i
        WHERE get_byte(data, i) * 256 + get_byte(data, i + 1) <> ALL (slots))
    WHERE partition_id = part AND term = word COLLATE "C" AND block = blk;
    DELETE FROM memory_postings WHERE partition_id = part AND term = word COLLATE "C" AND block = blk AND data = '';
END $$;

CREATE FUNCTION memories_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE memory_partitions p SET entries = p.entries - g.entries, length = p.length - g.length
    FROM (SELECT partition_id, count(*) AS entries, sum(length) AS length FROM gone GROUP BY 1) g WHERE p.id = g.partition_id;
    PERFORM unpost(partition_id, term, seq / 1024, array_agg(seq % 1024)) FROM gone, unnest(terms) term
    GROUP BY partition_id, term, seq / 1024;
    RETURN NULL;
END $$;

CREATE FUNCTION memory_narrowed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM unpost(OLD.partition_id, term, OLD.seq / 1024, ARRAY[OLD.seq % 1024]) FROM unnest(OLD.terms) term WHERE term <> ALL (NEW.terms);
    RETURN NULL;
END $$;

-- Gives each bot's partition `kept` all that its partition `merged` holds. The entries move by whole blocks.
CREATE FUNCTION merge_memories(workspace bigint, of_kind text, kept text, merged text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    twin memory_partitions;
    target bigint;
    blocks integer;
BEGIN
    FOR twin IN SELECT * FROM memory_partitions WHERE workspace_id = workspace AND kind = of_kind AND key = merged AND key <> kept FOR UPDATE LOOP
        INSERT INTO memory_partitions AS p (workspace_id, bot_id, kind, key) VALUES (workspace, twin.bot_id, of_kind, kept)
        ON CONFLICT (bot_id, kind, key) DO UPDATE SET entries = p.entries RETURNING id, (next_seq + 1023) / 1024 INTO target, blocks;
        DELETE FROM memories m WHERE partition_id = twin.id AND source <> 'episode' AND NOT pinned AND superseded_by = 0
            AND EXISTS (SELECT FROM memories WHERE partition_id = target AND digest = m.digest AND superseded_by = 0
                AND external_id = m.external_id AND outside = '' AND expires_at IS NULL);
        UPDATE memories SET partition_id = target, seq = seq + blocks * 1024 WHERE partition_id = twin.id;
        UPDATE memory_postings SET partition_id = target, block = block + blocks WHERE partition_id = twin.id;
        UPDATE memory_signs SET partition_id = target WHERE partition_id = twin.id;
        INSERT INTO memory_tombstones SELECT target, digest, terms FROM memory_tombstones WHERE partition_id = twin.id ON CONFLICT DO NOTHING;
        DELETE FROM memory_tombstones WHERE partition_id = twin.id;
        DELETE FROM memory_partitions WHERE id = twin.id RETURNING * INTO twin;
        UPDATE memory_partitions SET next_seq = blocks * 1024 + twin.next_seq, entries = entries + twin.entries, length = length + twin.length
        WHERE id = target;
    END LOOP;
END $$;
-- +goose StatementEnd

CREATE TRIGGER deleted AFTER DELETE ON memories REFERENCING OLD TABLE AS gone EXECUTE FUNCTION memories_deleted();
CREATE TRIGGER narrowed AFTER UPDATE OF terms ON memories FOR EACH ROW EXECUTE FUNCTION memory_narrowed();
