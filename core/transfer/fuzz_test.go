package transfer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

func packed(lines string) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(&file, gzip.NoCompression)
	_, _ = w.Write([]byte(lines)) // A buffer takes it.
	_ = w.Close()
	return file.Bytes()
}

// FuzzOpen wants a file to be refused clearly or be usable, and never to pass with its end cut off.
func FuzzOpen(f *testing.F) {
	const first = `{"format":"deputy-bot","version":1}` + "\n"
	f.Add(first+`{"id":"a","terms":{"line":[{"name":"ops","holder":{"name":"ana","accounts":["slack:U1"]},"persona":"a: \n${B}","max_steps":9,`+
		`"grants":[{"declared":true,"spec":{"tool":"a.*","mode":"ask","where":{"path":["/x"]}}}]}],"tools":["a.b"],"resources":{"a":{"secret":"s"}},`+
		`"channels":[{"address":"slack:C1","declared":true,"members":{"everyone":true,"groups":["slack:S1"]}}],"restricted":[{"person":{"name":"ben","accounts":["slack:U2"]}}]}}`+"\n"+
		`{"kind":"global","entries":[{"id":1,"text":"x","created_at":"2026-01-01T00:00:00Z"}]}`+"\n", uint16(8))
	f.Add(first+`{"id":"a","terms":{"line":[{}]}}`+"\n", uint16(0))
	f.Add(first+`{"id":"a","terms":{"line":[{"name":"ops"}]}}`+"\n"+`{"kind":`, uint16(30))
	f.Add(`{"format":"deputy-bot","version":2}`, uint16(1))
	f.Fuzz(func(t *testing.T, lines string, cut uint16) {
		whole := packed(lines)
		if _, err := Open(bytes.NewReader(whole[:len(whole)-1-int(cut)%len(whole)])); err == nil {
			t.Error("it opens with its end cut off")
		}
		file, err := Open(bytes.NewReader(whole))
		if err != nil {
			if !errors.Is(err, errDamaged) && !strings.Contains(err.Error(), "newer Deputy") {
				t.Errorf("the refusal is %q", err)
			}
			return
		}
		header, _ := json.Marshal(file.Header)
		again, err := Open(bytes.NewReader(packed(first + string(header))))
		if err != nil || again.Terms.Snippet() != file.Terms.Snippet() {
			t.Errorf("written again as %s, it changes: %v", header, err)
		}
		var config struct {
			Bots map[string]struct{ Persona string }
		}
		snippet, variables := file.Terms.Snippet(), strings.NewReplacer("${", "$${")
		err = yaml.Unmarshal([]byte(snippet), &config)
		if got, ok := config.Bots[variables.Replace(file.Terms.Name())]; err != nil || !ok || got.Persona != variables.Replace(file.Terms.own().Persona) {
			t.Errorf("the config to paste reads as %+v, %v:\n%s", config, err, snippet)
		}
	})
}
