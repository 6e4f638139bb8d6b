package policy

import "testing"

func TestEverySpellingOfANameOrUUIDMatches(t *testing.T) {
	for _, c := range []struct {
		kind           Kind
		pattern, value string
		want           bool
	}{
		{Name, "Acme/Secret", "aCME/secreT/", true},
		{Name, "acme/*", "acme/../other/app", false},
		{Name, "acme/*", "acme/app/more", false},
		{UUID, "1F2E3D4C5B6A47988A9B0C1D2E3F4A5B", "1f2e3d4c-5b6a-4798-8a9b-0c1d2e3f4a5b", true},
		{UUID, "1F2E3D4C5B6A47988A9B0C1D2E3F4A5B", "1f2e3d4c-5b6a-4798-8a9b-0c1d2e3f4a5c", false},
	} {
		compiled, err := kinds[c.kind].compile(c.pattern)
		parsed, failure := kinds[c.kind].parse(encode(c.value))
		if err != nil || failure != nil || compiled.match(parsed.key) != c.want {
			t.Errorf("%+v: %v, %v", c, err, failure)
		}
	}
	if _, err := Normalize(Name, encode("acme/ſecret")); err == nil {
		t.Error("a name that a server may fold to another is accepted")
	}
}
