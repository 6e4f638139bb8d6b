package keys

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

func TestKeysAreFoundAsPeopleKeepThem(t *testing.T) {
	root, older := key{Root, bytes.Repeat([]byte{0xfb}, keyBytes)}, key{Root, make([]byte, keyBytes)}
	marks := map[Kind]Mark{Root: root.mark()}
	for _, form := range []string{
		"%s=%s", "%s=%s\rOTHER=1\r", "export %s='%s'\r\n", `  %s = "%s" # since May`, "%s: %s\n", "%s=%s\n%[1]s=" + older.text(),
	} {
		if set, err := Match(fmt.Sprintf(form, Root.Variable(), root.text()), marks); err != nil || len(set) != 1 || set[0].text() != root.text() {
			t.Errorf("%q gave %d keys and %v", form, len(set), err)
		}
	}
	for _, value := range []string{older.text(), root.text()[1:], ""} {
		if _, err := Match(Root.Variable()+"="+value, marks); !errors.Is(err, ErrMissing) {
			t.Errorf("%q gave %v", value, err)
		}
	}
}
