package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"deputy/storage/lease"
)

type postgres struct{ server }

func (postgres) name() string { return "Postgres" }

func (p postgres) connect(ctx context.Context, password string, limit time.Duration, readOnly bool) (session, error) {
	config, err := pgconn.ParseConfig("sslmode=disable sslnegotiation=postgres target_session_attrs=any")
	if err != nil {
		return nil, err
	}
	// These replace what PG* variables and ~/.pgpass say, which is meant for the gateway's own database.
	config.Host, config.Port, config.Fallbacks = cmp.Or(p.socket, p.host), p.port, nil
	config.User, config.Password, config.Database = p.user, password, p.database
	config.RuntimeParams = map[string]string{"application_name": "deputy", "client_encoding": "UTF8"}
	config.MaxProtocolMessageBodyLen, config.DialFunc = maxRowBytes, lease.Guard(config.DialFunc)
	if config.TLSConfig, err = p.tlsConfig(); err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	begin, set := "", "SET"
	if readOnly {
		begin, set = "BEGIN READ ONLY;", "SET LOCAL"
	}
	setup := fmt.Sprintf("%s %[2]s DateStyle = ISO; %[2]s extra_float_digits = 3; %[2]s bytea_output = hex; %[2]s statement_timeout = %d",
		begin, set, limit.Milliseconds())
	if err := conn.Exec(ctx, setup).Close(); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return postgresSession{conn}, nil
}

type postgresSession struct{ conn *pgconn.PgConn }

// Any role that the user may become counts, since set_config can switch to it within a query.
const postgresRights = `
SELECT CASE WHEN rolsuper THEN 'SUPERUSER' WHEN rolreplication THEN 'REPLICATION' ELSE rolname::text END
FROM pg_catalog.pg_roles
WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolreplication OR rolname IN
	('pg_execute_server_program', 'pg_write_server_files', 'pg_read_server_files', 'pg_signal_backend'))
ORDER BY rolsuper DESC LIMIT 1`

func (s postgresSession) privileged(ctx context.Context) (string, error) {
	found := s.conn.ExecParams(ctx, postgresRights, nil, nil, nil, nil).Read()
	if len(found.Rows) == 0 {
		return "", found.Err
	}
	return string(found.Rows[0][0]), found.Err
}

var postgresForms = map[uint32]form{
	pgtype.BoolOID: boolean, pgtype.Int2OID: number, pgtype.Int4OID: number, pgtype.Int8OID: number,
	pgtype.Float4OID: number, pgtype.Float8OID: number, pgtype.NumericOID: number,
}

func (s postgresSession) run(ctx context.Context, st statement, into *table) error {
	// When its context ends, pgconn drops the connection and sends the server a request to cancel.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	rows := s.conn.ExecParams(ctx, st.sql, st.params, nil, nil, nil)
	for _, field := range rows.FieldDescriptions() {
		into.column(field.Name, postgresForms[field.DataTypeOID])
	}
	for rows.NextRow() {
		if !into.add(rows.Values()) {
			abandon()
			_, _ = rows.Close() // It reports the abandonment.
			return nil
		}
	}
	tag, err := rows.Close()
	var refused *pgconn.PgError
	var long *pgproto3.ExceededMaxBodyLenErr
	switch {
	case errors.As(err, &refused):
		message := refused.Error()
		for _, more := range []string{refused.Detail, refused.Hint} {
			if more != "" {
				message += "\n" + more
			}
		}
		const queryCanceled = "57014"
		return &refusal{message, refused.Code == queryCanceled || refused.SeverityUnlocalized != "ERROR"}
	case errors.As(err, &long):
		return errRowTooLarge
	case err == nil && into.drain:
		into.Affected = new(tag.RowsAffected())
	}
	return err
}

func (s postgresSession) close(ctx context.Context) {
	_ = s.conn.Close(ctx) // The server rolls back whatever is open.
	select {
	case <-s.conn.CleanupDone():
	case <-ctx.Done():
	}
}

const postgresTables = `
SELECT c.oid::regclass::text AS "table", CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS kind,
	nullif(reltuples, -1)::bigint AS estimated_rows, obj_description(c.oid, 'pg_class') AS comment
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
	AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
ORDER BY 1`

const postgresTable = `
SELECT kind, name, definition FROM (
	SELECT 1 AS part, attnum AS place, 'column' AS kind, attname AS name, concat_ws(' ', format_type(atttypid, atttypmod),
		CASE WHEN attnotnull THEN 'NOT NULL' END, CASE WHEN attidentity <> '' THEN 'IDENTITY' END,
		CASE WHEN attgenerated <> '' THEN 'GENERATED AS ' ELSE 'DEFAULT ' END || pg_get_expr(adbin, adrelid),
		'-- ' || col_description(attrelid, attnum)) AS definition
	FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT 2, 0, 'constraint', conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1::regclass
	UNION ALL SELECT 3, 0, 'index', indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
	WHERE indrelid = $1::regclass AND NOT indisprimary
) parts ORDER BY part, place, name`

func (postgres) describe(table string) statement {
	if table == "" {
		return statement{sql: postgresTables}
	}
	return statement{postgresTable, [][]byte{[]byte(table)}}
}
