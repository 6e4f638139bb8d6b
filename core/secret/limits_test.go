package secret_test

import (
	"strings"
	"testing"

	"deputy/core/secret"
)

func TestAValueThatCannotBeASecretIsRefused(t *testing.T) {
	for value, want := range map[string]string{strings.Repeat("x", 64<<10+1): "longer than 64 KiB", "a\x00b": "not UTF-8", "a\xffb": "not UTF-8"} {
		if err := (secret.Vault{}).Set(t.Context(), "token", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.10q gave %v, want %q", value, err, want)
		}
	}
}
