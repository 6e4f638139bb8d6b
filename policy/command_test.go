package policy_test

import (
	"os" //nolint:depguard // Only the test does I/O, to compare with a real shell.
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"deputy/policy"
)

func TestNormalCommands(t *testing.T) {
	for given, want := range map[string]string{
		`cat  "/var/log/a b"|wc -l # x`: `cat '/var/log/a b' | wc -l`, `grep "it's \$5\n" /a/*.[0-9]`: `grep 'it'\''s $5\n' /a/*.[0-9]`, `c\at \* '' {a,b}`: `cat '*' '' '{a,b}'`,
	} {
		if got := normal(policy.Command, given); got != want {
			t.Errorf("%s = %s, want %s", given, got, want)
		}
	}
	for _, given := range []string{
		"", "a; b", "a && b", "a || b", "a &", "a\nb", "a $(b)", "a `b`", `a "$b"`, "a $b", "a $((1))", "a $'b'", "a > b", "a < b", "a | b 2>&1", "a |& b",
		"A=1 a", "A=1", "'A=1' a", "(a)", "{ a; }", "! a", "'if' a", "a ~", "c* a", "a [^b]", "a <(b)", "a \x01", strings.Repeat("(", 8000), strings.Repeat("a", 9000),
	} {
		if got := normal(policy.Command, given); got != "" {
			t.Errorf("%.40q parsed as %.40q", given, got)
		}
	}
}

func TestCommandPatterns(t *testing.T) {
	type list = []string
	checkPatterns(t, policy.Command, []patternCase{
		{"cat /var/log/*", list{"cat /var/log/a", "cat '/var/log/a b'", "cat /var/log/*.log"},
			list{"cat /var/log/a /etc/x", "cat -n /var/log/a", "/bin/cat /var/log/a", "cat /var/log/a | sh", "cat /var/log/a/b", "cat /var/log/..", "cat /var/log/.*", "cat /var/log/.?", "cat /var/*/a", "cat /x/../var/log/a"},
			list{"cat /etc/x", "cat /etc/*", "tac /var/log/a"}},
		{"tail -n * /var/log/**", list{"tail -n 5 /var/log/a/b"}, list{"tail -n -f /var/log/a", "tail -n 5* /var/log/a", "tail -n 5 /var/log/../x"}, nil},
		{"uniq /var/log/*", list{"uniq /var/log/a"}, list{"uniq /var/log/*"}, nil},
		{"rm /tmp/* ...", list{"rm /tmp/a", "rm /tmp/a /tmp/*.b"}, list{"rm /tmp/a /b", "rm /tmp/a -rf"}, list{"rm"}},
		{"rm * ...", list{"rm a/b c*"}, list{"rm *", "rm -rf a", "rm ../a"}, nil},
		{"git log **", list{"git log", "git log -p ../a *"}, list{"git -C x log"}, list{"git push"}},
		{"x --unit=*", list{"x --unit=a"}, list{"x --unit=.."}, nil},
		{"**", list{"a -b | c"}, list{"a; b"}, nil},
		{"@logs", list{
			"journalctl -u nginx --since '1 hour ago' --no-pager -n50 -b -1 _PID=1", "grep -iE 'a|/b' /var/log/*.log | cut -d' ' -f1 | sort -rn | uniq -c | head -20",
			"grep error -A 3 /var/log/a -i", "grep -r -e x /var/log", "zgrep -c x /var/log/a/*.gz", "tail -n +5 /var/log/a", "df -h", "ls -la /var/log/", "grep -- -x /var/log/a",
		}, list{
			"cat /etc/x", "cat /var/log/../x", "cat /var/logs", "grep -f /etc/x /var/log/a", "grep -if/etc/x", "grep -e x /etc/x", "grep /etc/x -e 1", "grep --regexp=x /etc/x", "grep -r x", "grep /etc/* /var/log/a",
			"grep -R x /var/log", "grep x /var/log/a -e /etc/x", "sort -o /var/log/a", "sort --out=/var/log/a", "sort --compress-program=sh", "uniq /var/log/a /var/log/b", "wc --files0-from=/var/log/a",
			"journalctl --vacuum-time=1s", "journalctl -n --rotate", "journalctl -D /x", "journalctl -u a*", "dmesg -c", "ls", "./cat /var/log/a", "cat /var/log/a | tee /var/log/b",
		}, list{"systemctl restart nginx"}},
	})
	if permits, _ := tried(policy.Command, "a x | b", "b", "a *"); !permits {
		t.Error("each stage may match another pattern")
	}
}

// shellWords has the system's shell run `printf` on a text's words.
func shellWords(t *rapid.T, dir, command string) []string {
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

const printWords = `printf '%s\n' `

func quoteAll(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func pieces(from ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(from), 1, 5), func(p []string) string { return strings.Join(p, "") })
}

func TestAShellRunsTheNormalFormAsExactlyTheCheckedWords(t *testing.T) {
	dir := t.TempDir()
	texts := pieces("a", " ", "é", "=", "#", "{a,b}", "!", "%", `\ `, `\\`, `\'`, `\$`, `\;`, `\*`, `''`, `'$a;*\'`, `"'"`, `"\"\a\\"`, "\"\\`\"", `"~ |"`, "a~", "\t")
	rapid.Check(t, func(t *rapid.T) {
		given := printWords + "x" + texts.Draw(t, "first") + " " + texts.Draw(t, "second")
		form := normal(policy.Command, given)
		if form == "" || normal(policy.Command, form) != form {
			t.Fatalf("%s has the normal form %q", given, form)
		}
		words, pattern := shellWords(t, dir, form), printWords
		for _, word := range words {
			pattern += " " + quoteAll(word)
		}
		if permits, _ := tried(policy.Command, given, pattern); !permits {
			t.Fatalf("%s ran as %q, which is not what was checked", given, words)
		}
		if !strings.Contains(given, "{") && !slices.Equal(words, shellWords(t, dir, given)) { // Some shells expand braces.
			t.Fatalf("%s changed its meaning as %s", given, form)
		}
	})
}

func TestAPermittedGlobExpandsOnlyToPermittedWords(t *testing.T) {
	dir, passed := t.TempDir(), 0
	for _, name := range []string{"log/a", "log/.a", "log/-a", "log/d/a", "-a", "a", "loga/a"} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("could not write", path)
		}
	}
	globs := rapid.SliceOfN(pieces("*", "?", ".", ".*", "a", "/", "[a-z]", "[!a]"), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		pattern := printWords + rapid.SampledFrom([]string{"log/*", "log/**", "log/*a", "log/.*", "*"}).Draw(t, "pattern") + " ..."
		command := printWords + "log/.a"
		for i, glob := range globs.Draw(t, "globs") {
			glob = []string{"log/", "log/", "log", ""}[i%4] + glob
			if permits, _ := tried(policy.Command, printWords+glob, pattern); permits && glob[0] != '/' {
				command, passed = command+" "+glob, passed+1
			}
		}
		for _, word := range shellWords(t, dir, normal(policy.Command, command))[1:] {
			if permits, _ := tried(policy.Command, printWords+quoteAll(word), pattern); !permits || word[0] == '-' || slices.Contains(strings.Split(word, "/"), "..") {
				t.Fatalf("%s passes %s, and expands to %s", command, pattern, word)
			}
		}
	})
	if passed < 100 {
		t.Errorf("only %d globs were permitted", passed)
	}
}
