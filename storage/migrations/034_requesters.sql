-- +goose Up

-- The first declared person that the account's own person became. Work that the one asked for goes on as the other's.
ALTER TABLE accounts ADD became_id bigint;
CREATE OR REPLACE VIEW account_holders AS
SELECT a.workspace_id, a.account, p.id, p.name, p.restricted, p.timezone, p.language,
       a.standing,
       a.standing <> 'blocked' AND (p.declared OR a.standing <> 'guest') AS known,
       a.standing <> 'blocked' AND (p.admin OR a.standing = 'owner') AS admin,
       coalesce(CASE WHEN p.id = a.became_id THEN a.person_id END, 0) AS formerly
FROM accounts a JOIN people p ON p.id = coalesce(a.declared_person_id, a.person_id);

ALTER TABLE timers ADD person_id bigint NOT NULL DEFAULT 0; -- who set it; 0 if the config did

ALTER TABLE steps ADD notes json; -- which entries of memory went with the briefing, but not what they say
