package learn

import (
	"testing"

	"deputy/core/host"
)

func FuzzSecretScreen(f *testing.F) {
	f.Add(`the password for the vpn is "hunter22", bearer abc, 密码是：x, pin: 1234`)
	f.Add("a key need not have a digit")
	screen := newScreen(&host.Setup{Secrets: []string{"canary-4be1-77"}})
	f.Fuzz(func(t *testing.T, text string) {
		screen.finds(text)
		for _, secret := range []string{"canary-4be1-77", "AKIA" + "ABCDEFGHIJKLMNOP"} {
			if !screen.finds(text + " " + secret) {
				t.Fatalf("%q hides %s", text, secret)
			}
		}
	})
}
