-- +goose Up

ALTER TABLE bots ADD budget jsonb NOT NULL DEFAULT '{}';
ALTER TABLE people ADD budget jsonb NOT NULL DEFAULT '{}';

-- A call of a model is first a reservation, which the call's own commit settles without touching a
-- shared row. Settled reservations are then booked in batches, into tallies and spending.
CREATE TABLE reservations (
    id           text COLLATE "C" PRIMARY KEY,
    workspace_id bigint  NOT NULL,
    node_id      integer NOT NULL,
    day          date    NOT NULL,
    bot_id       bigint  NOT NULL,
    channel_id   bigint  NOT NULL,
    person_id    bigint  NOT NULL,
    model        text    NOT NULL,
    tallies      text[]  NOT NULL, -- all that it counts toward
    held_in      text[]  NOT NULL, -- those of them that have a limit
    held_tokens  bigint  NOT NULL,
    held_cost    bigint  NOT NULL,
    input        bigint  NOT NULL, -- these three are the most that it can take, until it is settled
    output       bigint  NOT NULL,
    cost         bigint  NOT NULL,
    settled      boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);

CREATE TABLE tallies (
    workspace_id bigint  NOT NULL,
    key          text COLLATE "C" NOT NULL, -- period bot channel person
    tokens       bigint  NOT NULL DEFAULT 0,
    cost         bigint  NOT NULL DEFAULT 0,
    held_tokens  bigint  NOT NULL DEFAULT 0,
    held_cost    bigint  NOT NULL DEFAULT 0,
    token_limit  bigint, -- these three as of the last reservation
    cost_limit   bigint,
    bot_id       bigint  NOT NULL DEFAULT 0,
    warned       boolean NOT NULL DEFAULT false,
    warn_at      timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, key)
) WITH (fillfactor = 70);
CREATE INDEX tallies_warning ON tallies (workspace_id, warn_at) WHERE warn_at IS NOT NULL;

CREATE TABLE spending (
    workspace_id bigint NOT NULL,
    day          date   NOT NULL,
    bot_id       bigint NOT NULL,
    channel_id   bigint NOT NULL,
    person_id    bigint NOT NULL, -- 0: housekeeping
    model        text   NOT NULL,
    calls        bigint NOT NULL,
    input        bigint NOT NULL,
    output       bigint NOT NULL,
    cost         bigint NOT NULL,
    PRIMARY KEY (workspace_id, day, bot_id, channel_id, person_id, model)
);

-- +goose StatementBegin
-- All writers of a workspace's tallies take turns. They commit without waiting for the disk, so a turn is short.
CREATE FUNCTION lock_tallies(workspace bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(hashtextextended('tallies', workspace));
END $$;

-- hold_tallies holds an amount in every tally, or in none if it would pass a limit. A null limit is none.
CREATE FUNCTION hold_tallies(workspace bigint, bot bigint, keys text[], token_limits bigint[], cost_limits bigint[],
    more_tokens bigint, more_cost bigint) RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    fits boolean;
BEGIN
    PERFORM lock_tallies(workspace);
    WITH held AS (
        INSERT INTO tallies AS t (workspace_id, key, held_tokens, held_cost, token_limit, cost_limit, bot_id)
        SELECT workspace, l.key, more_tokens, more_cost, l.tokens, l.cost, bot FROM unnest(keys, token_limits, cost_limits) l (key, tokens, cost)
        ON CONFLICT (workspace_id, key) DO UPDATE SET held_tokens = t.held_tokens + more_tokens, held_cost = t.held_cost + more_cost,
            token_limit = excluded.token_limit, cost_limit = excluded.cost_limit, bot_id = bot,
            warned = t.warned AND (excluded.token_limit > t.token_limit OR excluded.cost_limit > t.cost_limit) IS NOT TRUE
        RETURNING tokens + held_tokens > token_limit OR cost + held_cost > cost_limit AS passed)
    SELECT bool_or(passed) IS NOT TRUE INTO fits FROM held;
    IF NOT fits THEN
        UPDATE tallies SET held_tokens = held_tokens - more_tokens, held_cost = held_cost - more_cost
        WHERE workspace_id = workspace AND key = ANY (keys);
    END IF;
    RETURN fits;
END $$;
-- +goose StatementEnd
