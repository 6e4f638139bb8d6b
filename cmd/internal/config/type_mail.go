package config

import (
	"cmp"

	"deputy/adapters/resources/mail"
	"deputy/core/tool"
)

func readMail(l *loader, n *node, r *Resource, known keys) opener {
	options := mail.Options{SaveSent: true}
	var auth string
	for key, server := range map[string]*mail.Server{"imap": &options.IMAP, "smtp": &options.SMTP} {
		if n.get(key) != nil {
			server.Address = "unset.invalid:1" // Its tools exist even while its variable is unset.
		}
		known[key] = value(l, &server.Address, hostPort)
		known[key+"_security"] = value(l, &server.Security, oneOf[mail.Security](l, string(mail.TLS), string(mail.StartTLS), string(mail.Plaintext)))
	}
	known["from"] = value(l, &options.From, filled)
	known["user"] = value(l, &options.User, filled)
	known["auth"] = value(l, &auth, oneOf[string](l, "password", "xoauth2"))
	known["save_sent"] = value(l, &options.SaveSent, boolean)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	l.fields(n, known, "from")
	if n.get("imap") != nil || auth != "" {
		l.require(n, "credential")
	}
	options.From, options.XOAuth2, options.Proxy = cmp.Or(options.From, "unset@unset.invalid"), auth == "xoauth2", r.Proxy
	return func() (tool.Resource, error) { return mail.New(options) }
}
