package config

import (
	"cmp"

	"deputy/adapters/resources/sqldb"
	"deputy/core/tool"
)

func readSQL(l *loader, n *node, r *Resource, known keys) opener {
	var options sqldb.Options
	path := func(text string) (string, error) { return l.besideConfig(text), nil }
	known["url"] = secret(l, &options.URL, filled)
	known["socket"] = value(l, &options.Socket, path)
	known["tls"] = value(l, &options.TLS, oneOf[sqldb.TLS](l, string(sqldb.Verify), string(sqldb.Off)))
	known["ca_file"] = value(l, &options.CAFile, path)
	known["max_rows"] = value(l, &options.MaxRows, count)
	known["allow_privileged"] = value(l, &options.AllowPrivileged, boolean)
	known["credential"] = l.credential(r)
	l.fields(n, known, "url")
	r.BaseURL = options.URL // So that the digest follows the address, even in a variable.
	options.URL = cmp.Or(options.URL, "postgres://unset@unset.invalid/unset")
	return func() (tool.Resource, error) { return sqldb.New(options) }
}
