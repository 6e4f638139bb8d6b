// Package sqldb is a resource that queries and changes one Postgres or MySQL database.
// Each call has a connection of its own, so no call inherits a setting, lock or transaction from another.
package sqldb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

const (
	defaultMaxRows = 1000
	maxConnections = 8
	// maxRowBytes is the most that is read from the server for one row.
	maxRowBytes = 2 * tool.MaxResultBytes
	// stopTime bounds the attempt to stop an abandoned statement.
	stopTime = 3 * time.Second
	// errorBytes is how much of a server's message is passed on.
	errorBytes = 2000
)

// dialect is a kind of database server.
type dialect interface {
	name() string
	// connect opens a session whose statements the server itself ends after limit.
	// With readOnly they run in a read-only transaction that is never committed.
	connect(ctx context.Context, password string, limit time.Duration, readOnly bool) (session, error)
	// describe gives the statement that shows a table, or lists them all if table is empty.
	describe(table string) statement
}

type session interface {
	// privileged names a right of the user that a read-only transaction does not restrain, if there is one.
	privileged(ctx context.Context) (string, error)
	// run hands rows to the table until it wants no more. The protocol admits only one statement.
	// An answer of the server is a *refusal.
	run(ctx context.Context, s statement, into *table) error
	// close ends the session, and the statement if it is still running.
	close(ctx context.Context)
}

type statement struct {
	sql    string
	params [][]byte
}

// refusal is an error that the server reported.
type refusal struct {
	message string
	// interrupted says that the statement was stopped from outside, maybe after some of its work.
	interrupted bool
}

func (r *refusal) Error() string { return r.message }

var errRowTooLarge = errors.New("a row is too large")

// Resource implements tool.Resource.
type Resource struct {
	dialect         dialect
	maxRows         int
	allowPrivileged bool
	connections     chan struct{}
}

// New checks the options and does no I/O.
func New(options Options) (*Resource, error) {
	d, err := parse(options)
	if err != nil {
		return nil, err
	}
	return &Resource{d, cmp.Or(options.MaxRows, defaultMaxRows), options.AllowPrivileged, make(chan struct{}, maxConnections)}, nil
}

// Tools declares schema, query and execute.
func (r *Resource) Tools() []tool.Spec {
	takes := func(name string, required ...string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{name: {Type: "string"}}, Required: required}
	}
	return []tool.Spec{{
		Action: "schema", Effect: policy.Read, Idempotent: true, Schema: takes("table"),
		Description: "List the tables and views of this " + r.dialect.name() + " database, or show one table's columns, keys and indexes.",
	}, {
		Action: "query", Effect: policy.Read, Idempotent: true, Schema: takes("sql", "sql"),
		Description: fmt.Sprintf("Run one read-only %s statement, such as SELECT or EXPLAIN. Returns at most %d rows.", r.dialect.name(), r.maxRows),
	}, {
		Action: "execute", Effect: policy.Risky, Schema: takes("sql", "sql"),
		// With a kind, a standing approval is for this statement and not for every one.
		Kinds:       map[string]policy.Kind{"sql": policy.Text},
		Description: "Run one " + r.dialect.name() + " statement that changes the database. It is committed at once; no transaction or setting lasts between calls.",
	}}
}

var (
	// reading admits only statements that cannot end the transaction or hold other statements, as DO, CALL and
	// MariaDB's SET STATEMENT can. Block comments may not come first: they nest in Postgres, and can run in MySQL.
	reading = strings.Fields("select with values table show explain describe desc")
	// opening finds the first keyword. One that runs on into a $ or a letter beyond ASCII is a name, such as a block's label.
	opening = regexp.MustCompile(`^(?:[\s(]|-- [^\r\n]*\r?\n)*([A-Za-z]+)(?:$|[^\w$[:^ascii:]])`)
	// intoFile is the one way in which MySQL's SELECT itself writes. A keyword cannot be split or escaped.
	intoFile = regexp.MustCompile(`(?is)into.*(?:outfile|dumpfile)`)
)

func onlyReads(sql string) bool {
	keyword := opening.FindStringSubmatch(sql)
	return keyword != nil && slices.Contains(reading, strings.ToLower(keyword[1])) && !intoFile.MatchString(sql)
}

// Call runs one statement, within the time that ctx allows.
func (r *Resource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	var args struct{ SQL, Table string }
	if err := call.Decode(&args); err != nil {
		return nil, err
	}
	s, change := statement{sql: args.SQL}, call.Action == "execute"
	switch {
	case call.Action == "schema":
		s = r.dialect.describe(args.Table)
	case strings.TrimSpace(s.sql) == "":
		return nil, tool.Unsentf(tool.InvalidArguments, "sql is empty.")
	case !change && !onlyReads(s.sql):
		return nil, tool.Unsentf(tool.InvalidArguments, "A query only reads: it starts with SELECT, WITH, VALUES, TABLE, SHOW, EXPLAIN or DESCRIBE, and writes no file.")
	}
	select {
	case r.connections <- struct{}{}:
		defer func() { <-r.connections }()
	case <-ctx.Done():
		return nil, tool.Unsentf(tool.Unavailable, "Other calls hold all %d connections, and nothing was sent.", maxConnections)
	}
	db, err := r.dialect.connect(ctx, call.Credential, serverLimit(ctx), !change)
	if err != nil {
		return nil, unsent(err, call.Mask)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
		defer cancel()
		db.close(ctx)
	}()
	if call.Action == "query" && !r.allowPrivileged {
		if right, err := db.privileged(ctx); err != nil {
			return nil, unsent(err, call.Mask)
		} else if right != "" {
			return nil, tool.Unsentf(tool.Unavailable, "The query was not sent: the database user has %s, with which even a read can change the server. "+
				"The operator must choose a user with fewer rights, or set allow_privileged.", right)
		}
	}
	result := &table{maxRows: r.maxRows, drain: change}
	if err := db.run(ctx, s, result); err != nil {
		return nil, failure(ctx, err, change, call.Mask)
	}
	return tool.Encode(result), nil
}

// serverLimit is the time limit that the server enforces, in case the gateway dies. Zero means none.
// It comes after the gateway's own, since MySQL answers a SLEEP that it has cut short as a success.
func serverLimit(ctx context.Context) time.Duration {
	if deadline, limited := ctx.Deadline(); limited {
		return max(time.Until(deadline), 0) + time.Second
	}
	return 0
}

// unsent counts as outside content only if it may quote the server.
func unsent(err error, mask tool.Mask) error {
	const format = "No connection to the database, and nothing was sent: %s"
	if cause := tool.Silence(err, mysql.ErrInvalidConn); cause != nil {
		return tool.Unsentf(tool.Unavailable, format, cause)
	}
	return tool.Errorf(tool.Unavailable, format, brief(err, mask))
}

// failure is definite for a change only if the server refused it.
func failure(ctx context.Context, err error, change bool, mask tool.Mask) error {
	var refused *refusal
	answered := errors.As(err, &refused)
	switch {
	case answered && !refused.interrupted:
		return tool.Errorf(tool.Failed, "%s", brief(refused, mask))
	case change:
		return fmt.Errorf("the statement was interrupted: %s", brief(err, mask))
	case errors.Is(err, errRowTooLarge):
		return tool.Errorf(tool.TooLarge, "One row is larger than 8 MB. Select fewer columns, or the start of long ones.")
	case answered || ctx.Err() != nil:
		return tool.Errorf(tool.Failed, "The query was stopped before it finished, at the time limit or by the server. Make it cheaper.")
	}
	return fmt.Errorf("the database did not answer: %s", brief(err, mask))
}

func brief(err error, mask tool.Mask) string {
	return strings.ToValidUTF8(mask.Part(err.Error(), 0, errorBytes), "\uFFFD")
}
