package learn

import (
	"errors"
	"reflect"
	"strings"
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

// FuzzParse wants findings to come back whatever they say and whatever surrounds them, and any other answer to be read or refused.
func FuzzParse(f *testing.F) {
	f.Add("Ana likes {braces}", "maybe {\"facts\":[]}", "\n```")
	f.Add("Reasoning models end their thoughts with </think>", "", `{"drop":[{"note":1}]}`)
	f.Fuzz(func(t *testing.T, text, thoughts, trailer string) {
		if found, err := parse(trailer); (err == nil) != (found.Facts != nil || found.Drop != nil) || err != nil && !errors.Is(err, errMalformed) {
			t.Errorf("%q gives %+v, %v", trailer, found, err)
		}
		want := findings{Facts: []fact{{Text: strings.ToValidUTF8(text, "?"), Messages: []int{1}}}}
		if strings.Contains(thoughts+trailer, "</think>") {
			return
		}
		for _, opening := range []string{"", "Here:\n```json\n", "<think>" + thoughts + "</think>", thoughts + "</think>\n"} {
			answer := opening + jsonLine(want) + trailer
			if found, err := parse(answer); err != nil || !reflect.DeepEqual(found, want) {
				t.Errorf("%q gives %+v, %v", answer, found, err)
			}
		}
	})
}
