package config_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deputy/cmd/internal/config"
	"deputy/core/tool"
)

func withManifest(t *testing.T, text, manifest string) config.Source {
	from := source(t, text, nil)
	must(t, os.WriteFile(filepath.Join(filepath.Dir(from.Path), "m.yaml"), []byte(manifest), 0o600))
	return from
}

func TestPluginRequestsAndResults(t *testing.T) {
	const id, dashed = "1F2E3D4C5B6A47988A9B0C1D2E3F4A5B", "1f2e3d4c-5b6a-4798-8a9b-0c1d2e3f4a5b"
	for _, c := range []struct{ tool, args, answer, sent, result string }{
		{"github.search_issues", `{"repo":"Acme/App","query":"a\" OR repo:x/y"}`, `{"items":[{"number":1,"id":9,"labels":[{"name":"b","id":2}],"title":null}]}`,
			`GET /search/issues?per_page=20&q=repo%3Aacme%2Fapp+is%3Aissue+%22a%22+%22OR%22+%22repo%22+%22x%2Fy%22 Bearer key`, `{"items":[{"labels":[{"name":"b"}],"number":1}],"next":"page=2"}`},
		{"github.list_issues", `{"repo":"a/b","labels":["x","y"],"next":"page=2"}`, `[]`, `GET /repos/a/b/issues?labels=x%2Cy&page=2&per_page=20 Bearer key`, `"items":[]`},
		{"github.search_code", `{"repo":"a/b","query":"x","next":"q=repo:x/y"}`, ``, ``, `next must be`},
		{"github.create_issue", `{"repo":"a/b","title":"\",\"x\":\"{repo}"}`, `{"number":7,"id":1}`, `POST /repos/a/b/issues Bearer key {"title":"\",\"x\":\"{repo}"}`, `{"number":7}`},
		{"github.comment", `{"repo":"a/b","number":1,"body":"x"}`, `thanks`, `POST /repos/a/b/issues/1/comments Bearer key {"body":"x"}`, `{"status":200}`},
		{"github.get_issue", `{"repo":"a/b","number":1}`, `<html>`, `GET /repos/a/b/issues/1 Bearer key`, `not with the JSON`},
		{"github.get_issue", `{"repo":"a/b/c","number":1}`, ``, ``, `does not match`},
		{"github.list_files", `{"repo":"a/b"}`, `[{"name":"x","sha":"1"}]`, `GET /repos/a/b/contents/ Bearer key`, `[{"name":"x"}]`},
		{"github.read_file", `{"repo":"a/b","path":"/d/a b.md"}`, `text`, `GET /repos/a/b/contents/d/a%20b.md Bearer key`, `"text"`},
		{"github.read_file", `{"repo":"a/b","path":"%2e%2e/x"}`, ``, ``, `must be plain`},
		{"github.list_checks", `{"repo":"a/b","ref":"../../x"}`, ``, ``, `must be plain`},
		{"gitlab.read_file", `{"repo":"G/s/p","path":"d/f"}`, `text`, `GET /projects/g%2Fs%2Fp/repository/files/d%2Ff/raw Bearer key`, `"text"`},
		{"gitlab.get_issue", `{"repo":"42","number":1}`, ``, ``, `does not match`},
		{"gitlab.create_issue", `{"repo":"g/p","title":"t","body":"x\n/move o/p"}`, ``, ``, `Invalid arguments`},
		{"gitlab.create_issue", `{"repo":"g/p","title":"t","body":"/var/log is full"}`, `{}`, `POST /projects/g%2Fp/issues Bearer key {"description":"/var/log is full","title":"t"}`, `{}`},
		{"notion.search", `{"query":"x","next":"c1"}`, `{"results":[{"properties":{"N":{"title":[{"plain_text":"T","href":1}]},"M":{}}}],"next_cursor":null}`,
			`POST /search Bearer key {"page_size":20,"query":"x","start_cursor":"c1"}`, `{"items":[{"properties":{"N":{"title":[{"plain_text":"T"}]}}}]}`},
		{"notion.append", `{"page":"` + id + `","paragraphs":["a","b"]}`, `{}`,
			`PATCH /blocks/` + dashed + `/children Bearer key {"children":[{"paragraph":{"rich_text":[{"text":{"content":"a"}}]}},{"paragraph":{"rich_text":[{"text":{"content":"b"}}]}}]}`, `{}`},
		{"own.list", `{"next":"2"}`, `[1,2]`, `GET /all?p=2 Basic a2V5`, `{"items":[1,2],"next":"3"}`},
	} {
		sent := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			sent <- strings.TrimSpace(fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), body))
			w.Header().Set("Link", `<https://x.invalid/?page=9>; rel="last", <https://x.invalid/other?q=a,b&page=2>; rel="next"`)
			fmt.Fprint(w, c.answer)
		}))
		name, action, _ := strings.Cut(c.tool, ".")
		kind := strings.Replace(name, "own", "plugin, manifest: m.yaml", 1)
		called := load(t, withManifest(t, fmt.Sprintf("resources:\n  %s: {type: %s, base_url: %q}", name, kind, server.URL), `credential: {format: "Basic {credential|base64}"}
tools:
  list: {description: d, path: /all, paging: {type: page, param: p, size: 2}}`)).Catalog.Get(c.tool)
		var result, got string
		if args, failure := called.Parse(c.args); failure != nil {
			result = failure.Message
		} else {
			data, err := called.Resource.Call(t.Context(), tool.Call{Action: action, Args: args, Credential: "key"})
			result = fmt.Sprintf("%s %v", data, err)
		}
		server.Close()
		if len(sent) > 0 {
			got = <-sent
		}
		if got != c.sent || !strings.Contains(result, c.result) {
			t.Errorf("%s %s\nsent %s\nwant %s\ngave %s\nwant %s", c.tool, c.args, got, c.sent, result, c.result)
		}
	}
}

const ownPlugin = "resources:\n  own: {type: plugin, manifest: m.yaml, base_url: \"https://x.invalid\"}\n"

func TestManifestFaults(t *testing.T) {
	for line, want := range map[string]string{
		`efect: read`:                              `did you mean "effect"?`,
		`query: {q: "{titel}"}`:                    `did you mean "title"?`,
		`query: {q: "{title|word}"}`:               `did you mean "words"?`,
		`query: {q: {title}}`:                      `needs quotes`,
		`query: {q: "in:x {title}"}`:               `cannot be optional`,
		`headers: {X-Key: "${KEY}"}`:               `takes no ${VARIABLE}`,
		`body: {t: "{title}"}`:                     `a GET has no body`,
		`paging: {type: curser, param: p}`:         `did you mean "cursor"?`,
		`headers: {Authorization: "Bearer stray"}`: `hold no secret`,
	} {
		faults := faultsOf(t, withManifest(t, ownPlugin, "tools:\n  get:\n    description: d\n    args: {title: {optional: true}}\n    path: /a\n    "+line))
		if got := faults.Error(); len(faults) != 1 || !strings.Contains(got, "m.yaml:6: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestManifestIsDigestedAndGuarded(t *testing.T) {
	const manifest = "tools:\n  get: {description: d, path: /a}"
	was, now := load(t, withManifest(t, ownPlugin, manifest)), load(t, withManifest(t, ownPlugin, strings.Replace(manifest, "/a", "/b", 1)))
	if was.Digests["own"] == now.Digests["own"] || was.Settings["own"] == now.Settings["own"] {
		t.Error("a changed manifest leaves a digest as it was")
	}
	root := filepath.Dir(withManifest(t, "", manifest).Path)
	text := strings.Replace(ownPlugin, "m.yaml", root+"/m.yaml", 1) + "  notes: {type: files, root: " + root + "}"
	if got := faultsOf(t, source(t, text, nil)).Error(); !strings.Contains(got, "deputy.yaml:2: this manifest lies in the root") {
		t.Error(got)
	}
}
