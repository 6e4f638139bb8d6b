package tool

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestMaskSeesThroughEncodingsAndCuts(t *testing.T) {
	same := func(s string) string { return s }
	base := func(e *base64.Encoding, before string) func(string) string {
		return func(s string) string { return e.EncodeToString([]byte(before + s + "z")) }
	}
	encodings := []func(string) string{
		same, base(base64.StdEncoding, ""), base(base64.StdEncoding, "x"), base(base64.URLEncoding, "xy"),
		func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
		func(s string) string {
			return regexp.MustCompile(".{16}").ReplaceAllString(base(base64.StdEncoding, "")(s), "$0\r\n")
		},
	}
	escapes := []func(string) string{
		same, url.QueryEscape, url.PathEscape, html.EscapeString,
		func(s string) string { quoted, _ := json.Marshal(s); return string(quoted[1 : len(quoted)-1]) },
		func(s string) (out string) {
			for _, unit := range utf16.Encode([]rune(s)) {
				out += fmt.Sprintf(`\u%04X`, unit)
			}
			return out
		},
	}
	for _, secret := range []string{"s3cr3t/T0ken+with&signs==", `pa"ss %41 w\nörd<😀>&amp;`, "first line of it\nsecond line of it"} {
		mask := NewMask("another-secret", secret)
		for _, encode := range encodings {
			for _, inner := range escapes {
				for _, outer := range escapes[:5] {
					form := outer(inner(encode(secret)))
					text, middle := "~~ "+form+" ~~", 3+len(form)/2
					// Base64 keeps a few characters that its neighbours share.
					spare := 6 + len(outer(inner("+///+/==\r\n")))
					for _, got := range []string{mask.Text(text), mask.Part(text, 0, middle), mask.Part(text, middle, len(text))} {
						if !strings.Contains(got, Masked) || len(got) > len(Masked)+spare {
							t.Fatalf("%q as %q gives %q", secret, form, got)
						}
					}
				}
			}
		}
	}
}

func TestMaskLeavesTheRest(t *testing.T) {
	mask := NewMask("", "Basic "+base64.StdEncoding.EncodeToString([]byte("ana:hunter22")), "12345678", "45678abc")
	for data, want := range map[string]string{
		`{"a":"50% &amp; \u00e9\n\\"}`: `{"a":"50% &amp; \u00e9\n\\"}`,
		`{"a":"ana typed hunter22"}`:   `{"a":"ana typed [credential]"}`,
		`["-12345678abc-"]`:            `["-[credential]-"]`,
		`{"pin":12345678}`:             `"{\"pin\":[credential]}"`,
	} {
		if got := string(mask.JSON([]byte(data))); got != want {
			t.Errorf("%s gives %s", data, got)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	var secrets []string
	for i := range 20 {
		secrets = append(secrets, fmt.Sprintf("%c%d-token-4f9a1c77e0b2d3a6", 'a'+i, i))
	}
	data := Encode(strings.Repeat("The \"quick\" brown fox &amp; 50% of the lazy dogs.\n", 2000))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		NewMask(secrets...).JSON(data)
	}
}
