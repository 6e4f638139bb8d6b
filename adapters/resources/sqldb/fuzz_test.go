package sqldb

import (
	"slices"
	"strings"
	"testing"
)

// firstWord reads as a server's lexer does. A line comment ends at any of lineEnds, and only ASCII has cases.
func firstWord(sql, lineEnds string) string {
	for sql = strings.TrimLeft(sql, " \t\n\f\r("); strings.HasPrefix(sql, "-- "); sql = strings.TrimLeft(sql, " \t\n\f\r(") {
		end := strings.IndexAny(sql, lineEnds)
		if end < 0 {
			return ""
		}
		sql = sql[end:]
	}
	var word []byte
	for _, b := range []byte(sql) {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		} else if !('a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '$' || b >= 0x80) { //nolint:staticcheck // It lists what a name holds.
			break
		}
		word = append(word, b)
	}
	return string(word)
}

// FuzzOnlyReads wants Postgres and MySQL, which end comments differently, both to find a reading keyword first.
func FuzzOnlyReads(f *testing.F) {
	for _, sql := range []string{
		"-- why\r\n (SELECT 1)", "-- a\rDO 1;\nselect 1", "/* /* */ select */ CALL p()", "/*!50000 DO 1 */ SELECT 1", "--\nselect 1",
		"DESC t", "selected", "select$x", "\u017felect 1", "table\u00e9: BEGIN END", "SET STATEMENT a=1 FOR SELECT 1", "with x as (select 1) table x",
	} {
		f.Add(sql)
	}
	keywords := strings.Fields("select with values table show explain describe desc")
	f.Fuzz(func(t *testing.T, sql string) {
		if postgres, mysql := firstWord(sql, "\r\n"), firstWord(sql, "\n"); onlyReads(sql) && (postgres != mysql || !slices.Contains(keywords, postgres)) {
			t.Errorf("%q passes, and begins with %q on Postgres and %q on MySQL", sql, postgres, mysql)
		}
		if onlyReads("SELECT 1 InTo" + sql + "OutFile 'x'") {
			t.Errorf("%q hides a write to a file", sql)
		}
		if plain := "select " + sql; !strings.Contains(strings.ToUpper(sql), "FILE") && !onlyReads(plain) {
			t.Errorf("%q is refused", plain)
		}
	})
}
