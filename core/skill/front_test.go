package skill

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFrontMatterAsPeopleSaveIt(t *testing.T) {
	const text = "---\nname: deploy\ndescription: Ships it.\n---\nSteps\n"
	for saved, want := range map[string]string{
		text + strings.Repeat("x", 256<<10):                          "larger than 256 KB",
		strings.ReplaceAll(text, "\n", "\r"):                         "Ships it.",
		strings.ReplaceAll(text, " ", "\u00a0"):                      "Ships it.",
		strings.Replace(text, "Ships", strings.Repeat("[", 9000), 1): "longer than 8 KB",
	} {
		dir := filepath.Join(t.TempDir(), "deploy")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, Main), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if s, err := load(dir); s.Description != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60q gave %q, %v", saved, s.Description, err)
		}
	}
}

func FuzzFrontMatter(f *testing.F) {
	f.Add("---\nname: deploy\ndescription: >\n  Ships it.\nmetadata: {a: [1, &x b, *x]}\n---\nSteps\n")
	dir := filepath.Join(f.TempDir(), "deploy")
	f.Fuzz(func(t *testing.T, text string) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, Main), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		if s, err := load(dir); err == nil && (s.Name != "deploy" || s.Description == "" || strings.Contains(s.Description, "\n")) {
			t.Fatalf("%q gave %+v", text, s)
		}
	})
}
