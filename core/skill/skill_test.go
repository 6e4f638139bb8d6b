package skill

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func folder(t *testing.T, main string) string {
	dir := filepath.Join(t.TempDir(), "deploy")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{Main: main, "steps.md": "steps", ".env": "hidden", "../outside": "outside"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFrontMatterIsChecked(t *testing.T) {
	for main, want := range map[string]string{
		"# Deploy":                                "should start with",
		"---\nname: Deploy\ndescription: x\n---":  "lower-case",
		"---\nname: release\ndescription: x\n---": "that of its folder",
		"---\nname: deploy\n---":                  "description",
		"---\nname: [\n---":                       "cannot be read",
	} {
		if _, err := Find(folder(t, main)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", main, err, want)
		}
	}
}

func TestOnlyTheSkillsOwnFilesAreRead(t *testing.T) {
	dir := folder(t, "---\r\nname: deploy\r\ndescription: >\r\n  Ship\r\n  it.\r\nlicense: MIT\r\n---\r\nBody")
	if err := os.Symlink("../outside", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	skills, err := Find(filepath.Dir(dir))
	if err != nil || skills[0].Description != "Ship it." || !slices.Equal(skills[0].Files(), []string{"steps.md"}) {
		t.Fatalf("%+v, %v", skills, err)
	}
	for name, want := range map[string]string{"./steps.md": "steps", "../outside": "", "link": "", ".env": "", filepath.Join(dir, "../outside"): ""} {
		if text, err := skills[0].Read(name); text != want || (err == nil) != (want != "") {
			t.Errorf("%s: %q, %v", name, text, err)
		}
	}
	if prompt := Prompt(slices.Repeat(skills, 1000)); len(prompt) > promptBytes+100 || !strings.Contains(prompt, "more, which") {
		t.Errorf("a prompt of %d bytes", len(prompt))
	}
}
