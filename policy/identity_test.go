package policy_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"deputy/policy"
)

func TestIdentityIsVerifiedUpToTheRoot(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	rootKey, root, _ := ed25519.GenerateKey(nil)
	parentKey, parent, _ := ed25519.GenerateKey(nil)
	sign := func(i policy.Identity, key ed25519.PrivateKey) string {
		card, err := i.Sign(key)
		if err != nil {
			t.Fatal(err)
		}
		return card
	}
	elder := sign(policy.Identity{ID: "p", Key: parentKey, Scope: policy.Scope{"tickets.*"}, IssuedAt: now.Unix(), ExpiresAt: now.Unix() + 100}, root)
	child := func(key ed25519.PrivateKey, change func(*policy.Identity)) string {
		i := policy.Identity{ID: "c", Parent: "p", Scope: policy.Scope{"tickets.get"}, IssuedAt: now.Unix(), ExpiresAt: now.Unix() + 100}
		change(&i)
		return sign(i, key)
	}
	same := func(*policy.Identity) {}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"deputy-identity"}`)) + "." + strings.Split(elder, ".")[1] + "."
	for name, c := range map[string]struct {
		cards []string
		want  error
	}{
		"a child":        {[]string{elder, child(parent, same)}, nil},
		"no card":        {nil, policy.ErrForged},
		"no signature":   {[]string{unsigned}, policy.ErrForged},
		"no parent":      {[]string{child(parent, same)}, policy.ErrForged},
		"another signer": {[]string{elder, child(root, same)}, policy.ErrForged},
		"another parent": {[]string{elder, child(parent, func(i *policy.Identity) { i.Parent = "q" })}, policy.ErrForged},
		"expired":        {[]string{elder, child(parent, func(i *policy.Identity) { i.ExpiresAt = now.Unix() })}, policy.ErrExpired},
		"outlives":       {[]string{elder, child(parent, func(i *policy.Identity) { i.ExpiresAt++ })}, policy.ErrExceedsParent},
		"over 12 hours":  {[]string{child(root, func(i *policy.Identity) { i.Parent, i.ExpiresAt = "", now.Unix()+13*3600 })}, policy.ErrExceedsParent},
		"wider":          {[]string{elder, child(parent, func(i *policy.Identity) { i.Scope = policy.Scope{"*.get"} })}, policy.ErrExceedsParent},
	} {
		if got, err := policy.VerifyIdentity(rootKey, c.cards, now); !errors.Is(err, c.want) || (got.ID == "c") != (c.want == nil) {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestNarrowedScopeHoldsExactlyWhatBothDo(t *testing.T) {
	scopes := rapid.SliceOfN(rapid.StringMatching(`[ab*]{1,5}`), 0, 3)
	holds := func(s policy.Scope, name string) bool {
		return slices.ContainsFunc(s, func(pattern string) bool { return policy.Matches(pattern, name) })
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := policy.Scope(scopes.Draw(t, "a")), policy.Scope(scopes.Draw(t, "b"))
		both := a.Narrow(b)
		if !both.Within(a) || !both.Within(b) {
			t.Fatalf("%v is not within both", both)
		}
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab]{1,7}`), 30, 30).Draw(t, "names") {
			if holds(both, name) != (holds(a, name) && holds(b, name)) {
				t.Fatalf("%v is wrong about %s", both, name)
			}
		}
	})
}
