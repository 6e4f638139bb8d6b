package sshhost

import (
	"testing"

	"deputy/policy"
)

func FuzzEndpoint(f *testing.F) {
	f.Add("deploy@[2001:db8::1]:2222")
	f.Add("DB-1.example.com")
	f.Add("\x80")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := parseEndpoint(text, endpoint{user: "deputy", port: "22"})
		if host, bad := policy.NormalHost(e.host); err == nil && (bad != nil || host != e.host || e.user == "" || e.port == "0") {
			t.Fatalf("%q gave %+v", text, e)
		}
	})
}
