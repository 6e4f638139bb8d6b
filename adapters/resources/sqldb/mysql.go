package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"deputy/storage/lease"
)

type mysqlServer struct{ server }

func (mysqlServer) name() string { return "MySQL" }

type mysqlSession struct {
	// db gives conn, and a second connection if conn's statement must be killed.
	db      *sql.DB
	conn    *sql.Conn
	id      uint64
	running bool
	// received counts the bytes read since the last row.
	received atomic.Int64
}

// meteredConn fails once a row is too long, since the driver would hold any size in memory.
type meteredConn struct {
	net.Conn
	received *atomic.Int64
}

func (c meteredConn) Read(buffer []byte) (int, error) {
	if c.received.Load() > maxRowBytes {
		return 0, errRowTooLarge
	}
	n, err := c.Conn.Read(buffer)
	c.received.Add(int64(n))
	return n, err
}

func (m mysqlServer) connect(ctx context.Context, password string, limit time.Duration, readOnly bool) (_ session, err error) {
	s := &mysqlSession{}
	config := mysql.NewConfig() // Several statements at once, and LOAD DATA LOCAL, are off.
	config.User, config.Passwd, config.DBName, config.Logger = m.user, password, m.database, &mysql.NopLogger{}
	config.Net, config.Addr = "tcp", net.JoinHostPort(m.host, strconv.Itoa(int(m.port)))
	if m.socket != "" {
		config.Net, config.Addr = "unix", m.socket
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := lease.Guard(new(net.Dialer).DialContext)(ctx, network, address)
		return meteredConn{conn, &s.received}, err
	}
	if config.TLS, err = m.tlsConfig(); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s.db = sql.OpenDB(connector)
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	if err := s.prepare(ctx, limit, readOnly); err != nil {
		s.close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *mysqlSession) prepare(ctx context.Context, limit time.Duration, readOnly bool) error {
	var version string
	if err := s.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), VERSION()").Scan(&s.id, &version); err != nil {
		return err
	}
	timer := fmt.Sprintf("max_execution_time = %d", limit.Milliseconds())
	if strings.Contains(version, "MariaDB") {
		timer = fmt.Sprintf("max_statement_time = %.3f", limit.Seconds())
	}
	setup := []string{"SET NAMES utf8mb4, autocommit = 1, " + timer}
	if readOnly {
		// The session is read-only too, since some statements commit the open transaction before they run.
		setup = append(setup, "SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY")
	}
	for _, step := range setup {
		if _, err := s.conn.ExecContext(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

var mysqlRights = regexp.MustCompile(`^GRANT [A-Z_, ]*?\b(ALL PRIVILEGES|FILE|SUPER)\b[A-Z_, ]* ON \*\.\* TO `)

func (s *mysqlSession) privileged(ctx context.Context) (right string, err error) {
	grants, err := s.conn.QueryContext(ctx, "SHOW GRANTS") // Those of active roles are among them.
	if err != nil {
		return "", err
	}
	defer grants.Close()
	for grants.Next() {
		var grant string
		if err := grants.Scan(&grant); err != nil {
			return "", err
		}
		if match := mysqlRights.FindStringSubmatch(grant); match != nil {
			return match[1], nil
		}
	}
	return "", grants.Err()
}

func mysqlForm(typeName string) form {
	switch strings.TrimPrefix(typeName, "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "YEAR":
		return number
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "BIT", "GEOMETRY", "VECTOR":
		return binary
	}
	return text
}

// mysqlInterruptions are the errors for a shutdown, a killed statement or connection, and the time limits.
var mysqlInterruptions = []uint16{1053, 1317, 1927, 1969, 3024}

func (s *mysqlSession) run(ctx context.Context, st statement, into *table) error {
	s.running = true
	err := s.read(ctx, st.sql, into)
	var refused *mysql.MySQLError
	switch {
	case errors.As(err, &refused):
		s.running = false
		return &refusal{refused.Error(), slices.Contains(mysqlInterruptions, refused.Number)}
	case s.received.Swap(0) > maxRowBytes && err != nil:
		return errRowTooLarge
	case err == nil && into.drain && into.Columns == nil:
		// The change is made, so a failure to count its rows is not its failure.
		_ = s.conn.QueryRowContext(ctx, "SELECT GREATEST(ROW_COUNT(), 0)").Scan(&into.Affected)
	}
	return err
}

func (s *mysqlSession) read(ctx context.Context, query string, into *table) error {
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	values, targets := make([][]byte, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		into.column(column.Name(), mysqlForm(column.DatabaseTypeName()))
		targets[i] = &values[i]
	}
	for rows.Next() {
		s.received.Store(0)
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if !into.add(values) {
			s.kill(ctx) // Closing the rows reads all that the server still sends.
			return nil
		}
	}
	// A procedure may fail after its first result, which only closing reveals.
	if err := errors.Join(rows.Err(), rows.Close()); err != nil {
		return err
	}
	s.running = false
	return nil
}

// kill ends a running statement, which a closed connection alone does not. If that fails, the server's time limit does.
func (s *mysqlSession) kill(ctx context.Context) {
	if s.running {
		_, _ = s.db.ExecContext(ctx, fmt.Sprintf("KILL %d", s.id))
		s.running = false
	}
}

func (s *mysqlSession) close(ctx context.Context) {
	s.kill(ctx)
	_, _ = s.conn.Close(), s.db.Close() // The server rolls back whatever is open.
}

const mysqlTables = "SELECT table_name AS `table`, IF(table_type = 'VIEW', 'view', 'table') AS kind, table_rows AS estimated_rows, " +
	"NULLIF(table_comment, '') AS comment FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1"

func (mysqlServer) describe(table string) statement {
	if table == "" {
		return statement{sql: mysqlTables}
	}
	return statement{sql: "SHOW CREATE TABLE `" + strings.ReplaceAll(table, "`", "``") + "`"}
}
