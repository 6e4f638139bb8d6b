package command

import "testing"

func TestTheMenuIsTranslated(t *testing.T) {
	for _, c := range Menu() {
		if zh := c.Translations["zh"]; zh == "" || zh == c.Description {
			t.Errorf("%s has the Chinese description %q", c.Name, zh)
		}
	}
}
