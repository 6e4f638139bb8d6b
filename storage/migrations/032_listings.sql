-- +goose Up

-- What keeps the cost of a list to what it shows. A plain reply writes to none of it.

-- direct follows the speakers, and only orders lists. Who may read a channel is never taken from it.
ALTER TABLE channels ADD direct boolean NOT NULL DEFAULT false;
UPDATE channels SET direct = true WHERE id IN (SELECT channel_id FROM speakers WHERE direct);

-- +goose StatementBegin
CREATE FUNCTION mark_direct() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE channels SET direct = true WHERE id = NEW.channel_id AND NOT direct;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER spoken AFTER INSERT ON speakers FOR EACH ROW WHEN (NEW.direct) EXECUTE FUNCTION mark_direct();

-- By the id of the bot that a channel's own settings name, or else by the address of its "connection:*" entry.
CREATE INDEX channels_served ON channels (workspace_id, coalesce(coalesce(declared, enabled)->>'bot', split_part(address, ':', 1) || ':*'), direct, address)
    WHERE NOT disabled;
CREATE INDEX channels_templates ON channels (workspace_id) WHERE address LIKE '%:*';
CREATE INDEX channels_groups ON channels ((id::text) COLLATE "C") WHERE NOT direct;
CREATE INDEX memory_partitions_channels ON memory_partitions (key) WHERE kind = 'channel';
CREATE INDEX accounts_holder ON accounts (coalesce(declared_person_id, person_id));
CREATE INDEX accounts_vouched ON accounts (workspace_id) WHERE declared_person_id IS NOT NULL OR standing <> 'guest';
CREATE INDEX runs_unanswered ON runs (state, id) WHERE state IN ('failed', 'cancelled');
CREATE INDEX spending_channel ON spending (channel_id, day);
CREATE INDEX spending_person ON spending (person_id, day);

-- spending without its channels and people.
CREATE TABLE spending_totals (
    workspace_id bigint NOT NULL,
    day          date   NOT NULL,
    bot_id       bigint NOT NULL,
    model        text   NOT NULL,
    calls        bigint NOT NULL,
    input        bigint NOT NULL,
    output       bigint NOT NULL,
    cost         bigint NOT NULL,
    PRIMARY KEY (workspace_id, day, bot_id, model)
) WITH (fillfactor = 70);
INSERT INTO spending_totals SELECT workspace_id, day, bot_id, model, sum(calls), sum(input), sum(output), sum(cost) FROM spending GROUP BY 1, 2, 3, 4;

-- total_spending adds the rows of "changed" to the totals, times its argument. Bookings take turns already, so it makes none wait.
-- +goose StatementBegin
CREATE FUNCTION total_spending() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    times integer := TG_ARGV[0];
BEGIN
    INSERT INTO spending_totals AS t
    SELECT workspace_id, day, bot_id, model, times * sum(calls), times * sum(input), times * sum(output), times * sum(cost) FROM changed GROUP BY 1, 2, 3, 4
    ON CONFLICT (workspace_id, day, bot_id, model) DO UPDATE SET calls = t.calls + excluded.calls,
        input = t.input + excluded.input, output = t.output + excluded.output, cost = t.cost + excluded.cost;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER added AFTER INSERT ON spending REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION total_spending('1');
CREATE TRIGGER raised AFTER UPDATE ON spending REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION total_spending('1');
CREATE TRIGGER replaced AFTER UPDATE ON spending REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION total_spending('-1');

-- What need not be counted again of a day's messages: those from before `through`, whose runs have all ended. Any row may be dropped.
CREATE TABLE traffic (
    workspace_id bigint      NOT NULL,
    since        timestamptz NOT NULL,
    until        timestamptz NOT NULL,
    through      timestamptz NOT NULL,
    messages     bigint      NOT NULL,
    median       interval, -- set once through has reached until
    counted_at   timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, since, until)
);
