//go:build unix

package files_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"deputy/adapters/resources/files"
	"deputy/core/tool"
	"deputy/policy"
)

type bench struct {
	*testing.T
	root    string
	catalog *tool.Catalog
	scope   tool.Scope
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, perChannel bool) bench {
	root := filepath.Join(t.TempDir(), "new", "root")
	catalog, err := tool.NewCatalog(map[string]tool.Resource{"f": files.New(files.Options{Root: root, PerChannel: perChannel})})
	must(t, err)
	return bench{T: t, root: root, catalog: catalog}
}

// call returns the result, or "code: message".
func (b bench) call(action, arguments string) string {
	t := b.catalog.Get("f." + action)
	args, failure := t.Parse(arguments)
	if failure == nil {
		data, err := t.Resource.Call(b.Context(), tool.Call{Action: action, Args: args, Scope: b.scope})
		if err == nil {
			return string(data)
		}
		if !errors.As(err, &failure) {
			return "not definite: " + err.Error()
		}
	}
	return string(failure.Code) + ": " + failure.Message
}

func (b bench) want(action, arguments, want string) {
	b.Helper()
	if got := b.call(action, arguments); !strings.Contains(got, want) || strings.Contains(got, filepath.Dir(b.root)) {
		b.Errorf("%s %.80s = %.200s; want %s", action, arguments, got, want)
	}
}

func TestLifeOfAFile(t *testing.T) {
	b := start(t, false)
	b.want("list", ``, `{"entries":[]}`)
	b.want("write", `{"path":"/a/b/c.md","content":"old"}`, `{"path":"a/b/c.md","bytes":3}`)
	must(t, os.Chmod(b.root+"/a/b/c.md", 0o640))
	b.want("write", `{"path":"a/b/c.md","content":"<new>"}`, `"bytes":5`)
	if info, err := os.Stat(b.root + "/a/b/c.md"); err != nil || info.Mode() != 0o640 {
		t.Errorf("the mode is not kept: %v, %v", info, err)
	}
	b.want("read", `{"path":"a/b/c.md"}`, `{"content":"<new>","bytes":5}`)
	b.want("list", `{"path":"a/b/"}`, `{"entries":[{"name":"c.md","type":"file","bytes":5}]}`)
	b.want("list", `{"path":"/"}`, `{"entries":[{"name":"a","type":"folder"}]}`)
	b.want("read", `{"path":"a"}`, "is a folder")
	b.want("read", `{"path":"a/b/c.md","offset":6}`, "past its end")
	b.want("read", `{"path":"`+strings.Repeat("n", 300)+`"}`, "too long")
	b.want("write", `{"path":"a","content":""}`, "is a folder")
	b.want("write", `{"path":"a/b/c.md/d","content":""}`, "a folder is needed")
	b.want("delete", `{"path":"a/b"}`, "not empty")
	b.want("delete", `{"path":"/"}`, "is the root")
	b.want("delete", `{"path":"a/b/c.md"}`, `{"deleted":"a/b/c.md"}`)
	b.want("delete", `{"path":"a/b"}`, `{"deleted":"a/b"}`)
	b.want("read", `{"path":"a/b/c.md"}`, "not_found")
}

func TestEachScopeHasItsOwnFolder(t *testing.T) {
	b := start(t, true)
	b.scope = tool.Scope{Bot: 1, Channel: 11}
	b.want("write", `{"path":"a","content":"x"}`, `"bytes":1`)
	b.want("read", `{"path":"a"}`, `"x"`)
	for _, b.scope = range []tool.Scope{{Bot: 11, Channel: 1}, {Bot: 1, Channel: 12}, {Bot: 2, Channel: 11}} {
		b.want("read", `{"path":"a"}`, "not_found")
		b.want("read", `{"path":"../bot-1-channel-11/a"}`, "must not climb")
	}
}

func TestLinksAndSpecialFilesAreRefused(t *testing.T) {
	b, outside := start(t, false), t.TempDir()
	b.want("write", `{"path":"secret/key","content":"kept"}`, "bytes")
	must(t, os.WriteFile(outside+"/key", []byte("kept"), 0o600), os.Symlink(outside, b.root+"/out"),
		os.Symlink("secret", b.root+"/in"), os.Symlink("secret/key", b.root+"/key"), syscall.Mkfifo(b.root+"/pipe", 0o600))
	for path, want := range map[string]string{"out/key": "link", "in/key": "link", "in": "link", "key": "link", "pipe": "neither", "pipe/a": "neither"} {
		for _, action := range []string{"list", "read", "delete"} {
			b.want(action, `{"path":"`+path+`"}`, want)
		}
		b.want("write", `{"path":"`+path+`","content":"changed"}`, want)
	}
	b.want("read", `{"path":"secret/key"}`, "kept")
	b.want("list", ``, `{"name":"pipe","type":"other"}`)
}

func TestAnUnusableRootIsNotShown(t *testing.T) {
	b := start(t, false)
	must(t, os.WriteFile(filepath.Dir(b.root), nil, 0o600))
	b.want("list", ``, "unavailable: The files cannot be reached: not a directory.")
}

func TestReadInPages(t *testing.T) {
	b := start(t, false)
	text := strings.Repeat("é😀\"\x01\n", 300_000) + strings.Repeat("😀", 1_100_000)
	must(t, os.MkdirAll(b.root, 0o700))
	must(t, os.WriteFile(b.root+"/a", []byte(text), 0o600))
	var whole string
	for offset := 0; ; {
		var page struct {
			Content string
			Next    int `json:"next_offset"`
		}
		result := b.call("read", fmt.Sprintf(`{"path":"a","offset":%d}`, offset))
		must(t, json.Unmarshal([]byte(result), &page))
		if whole += page.Content; len(result) > tool.MaxResultBytes+100 {
			t.Fatalf("a page takes %d bytes", len(result))
		}
		if offset = page.Next; offset == 0 {
			break
		}
	}
	if whole != text {
		t.Error("the pages do not add up to the file")
	}
	b.want("read", `{"path":"a","offset":1}`, `{"content":"😀`)
	for _, binary := range []string{"a\x00b", "\xff\xd8\xff", "\x80a"} {
		must(t, os.WriteFile(b.root+"/b", []byte(binary), 0o600))
		b.want("read", `{"path":"b"}`, "binary file")
	}
}

func TestListInPages(t *testing.T) {
	b := start(t, false)
	must(t, os.MkdirAll(b.root, 0o700))
	for i := range 200 {
		must(t, os.WriteFile(fmt.Sprintf("%s/%0200d", b.root, i), nil, 0o600))
	}
	b.want("list", ``, `140","type":"file"}],"next_offset":141}`)
	b.want("list", `{"offset":141}`, fmt.Sprintf(`{"entries":[{"name":"%0200d"`, 141))
}

func TestAReaderNeverSeesHalfAWrite(t *testing.T) {
	b := start(t, false)
	content := strings.Repeat("x", 20_000)
	write := func() { b.want("write", `{"path":"d/a","content":"`+content+`"}`, "20000") }
	write()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 5 {
				write()
			}
		})
		group.Go(func() {
			for range 20 {
				b.want("read", `{"path":"d/a"}`, content)
				b.want("list", `{"path":"d"}`, `[{"name":"a","type":"file","bytes":20000}]`)
			}
		})
	}
	group.Wait()
}

func TestAnOmittedPathIsTheRootToAGrant(t *testing.T) {
	list := start(t, false).catalog.Get("f.list")
	args, _ := list.Parse("")
	grant := func(mode policy.Mode, path string) policy.Rule {
		return policy.Rule{Grant: policy.Grant{Tool: "*", Mode: mode, Where: policy.Constraints{"path": {path}}}}
	}
	for want, rules := range map[policy.Mode][]policy.Rule{
		policy.Auto: {grant("", "**"), grant(policy.Deny, "secret/**")},
		policy.Deny: {grant("", "docs/**")},
	} {
		if d := (policy.Chain{policy.NewLayer("bot", rules)}).Decide(list.Tool, args); d.Mode != want {
			t.Errorf("%v: %+v", rules, d)
		}
	}
}
