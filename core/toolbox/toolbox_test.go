package toolbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/tool"
	"deputy/memory"
	"deputy/policy"
)

func described(name, description string) *tool.Tool {
	return &tool.Tool{Tool: policy.Tool{Name: name}, Spec: tool.Spec{Description: description}}
}

func crowd(n int) Box {
	box := Box{Search: described("find_tools", "Search.")}
	for i := range n {
		box.Granted = append(box.Granted, described(fmt.Sprintf("api%04d.get", i), "Read a record."))
	}
	return box
}

func TestAnOfferIsBoundedAndPrefersHabits(t *testing.T) {
	for _, n := range []int{50, 54, 200, 2000} {
		box := crowd(n)
		box.Habits = []string{"revoked.get", box.Granted[n-1].Name}
		specs := box.Offer(nil)
		has := func(name string) bool {
			return slices.ContainsFunc(specs, func(s model.ToolSpec) bool { return s.Name == WireName(name) })
		}
		if Size(specs...) > toolBytes || !has(box.Habits[1]) || has("revoked.get") || has("find_tools") != (n > 50) {
			t.Errorf("of %d tools, %d are offered in %d bytes", n, len(specs), Size(specs...))
		}
	}
}

func TestSearch(t *testing.T) {
	tools := []*tool.Tool{described("a.listPullRequests", ""), described("b.weatherforecast", ""), described("c.get", "查询工单"),
		described("d.restart_unit", "A service."), described("e.restart_unit", "A service."), described("secret.restart", "Restart a service.")}
	index := NewIndex(tools)
	for text, want := range map[string]string{"pull request": "a", "forecasts": "b", "工单": "c", "restarting": "ed", "zzz": ""} {
		got := ""
		for _, found := range index.Search(Query{Text: text, Among: tools[:5], Habits: []string{"e.restart_unit"}}) {
			got += found.Name[:1]
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "s") || want == "" && got != "" {
			t.Errorf("%s found %q, want %q", text, got, want)
		}
	}
}

// kennel embeds whatever is about dogs alike, once it is opened.
type kennel struct {
	open  chan struct{}
	texts []string
}

func (k *kennel) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	<-k.open
	k.texts = texts
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(strings.Count(text, "puppy")), 0.1})
	}
	return vectors, nil
}

func TestMeaningIsUsedOnceReadyAndLocalToolsAreNotEmbedded(t *testing.T) {
	embedder, catalog := &kennel{open: make(chan struct{})}, &tool.Catalog{}
	for name, description := range map[string]string{"pets": "Adopt a puppy.", "tea": "Brew.", "vault": "Hush."} {
		catalog, _ = catalog.With(name, nil, []tool.Spec{{Action: "go", Description: description}})
	}
	setup := &host.Setup{Tools: catalog, Embedder: &memory.Embedder{Model: embedder, Name: "m"}, Resources: map[string]host.Resource{"vault": {LocalOnly: true}}}
	var shelf Shelf
	search := func() []*tool.Tool {
		return shelf.Search(setup, Box{Granted: catalog.All()}, "dog", memory.Meaning{Embedder: "m", Vector: []float32{1, 0}})
	}
	if found := search(); len(found) > 0 {
		t.Fatalf("found %s without vectors", found[0].Name)
	}
	close(embedder.open)
	for deadline := time.Now().Add(time.Minute); len(search()) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if found := search(); len(found) != 1 || found[0].Name != "pets.go" || len(embedder.texts) != 2 {
		t.Errorf("found %v after embedding %q", found, embedder.texts)
	}
}

func BenchmarkOffer(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for box := crowd(n); b.Loop(); {
				box.Offer(nil)
			}
		})
	}
}
