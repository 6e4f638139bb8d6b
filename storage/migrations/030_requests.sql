-- +goose Up

-- What a run asked of a model. A row holds nothing that was said: its layout points at steps and at a summary.
CREATE TABLE requests (
    run_id        bigint NOT NULL,
    id            bigint GENERATED ALWAYS AS IDENTITY,
    at            timestamptz NOT NULL,
    step          integer NOT NULL, -- how many steps the run had by then
    is_check      boolean NOT NULL,
    model         text   NOT NULL,
    model_id      text   NOT NULL,
    failure       text   NOT NULL,
    input_tokens  bigint NOT NULL,
    output_tokens bigint NOT NULL,
    preamble      bytea  NOT NULL,
    layout        json   NOT NULL,
    PRIMARY KEY (run_id, id)
);

-- A system prompt with a list of tools, once for all the requests that began with them.
CREATE TABLE preambles (
    workspace_id bigint NOT NULL,
    digest       bytea  NOT NULL,
    run_id       bigint NOT NULL, -- the run that it goes with, or 0 if runs share it
    used_at      timestamptz NOT NULL,
    content      json   NOT NULL,
    PRIMARY KEY (workspace_id, digest)
);
CREATE INDEX preambles_run ON preambles (run_id) WHERE run_id <> 0;

-- Each text that a conversation's summary has had. Whatever removes what a summary covers removes these too.
CREATE TABLE summary_versions (
    conversation_id text COLLATE "C" NOT NULL,
    digest          bytea NOT NULL,
    through         timestamptz NOT NULL,
    text            text  NOT NULL,
    PRIMARY KEY (conversation_id, digest)
);
