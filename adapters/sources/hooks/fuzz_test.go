package hooks_test

import (
	"net/http"
	"testing"

	"deputy/adapters/sources/hooks"
	"deputy/core/source"
)

func FuzzDelivery(f *testing.F) {
	f.Add("issues", []byte(`{"action":"opened","repository":{"full_name":"a/b"},"issue":{"title":"x","number":1},"sender":{"login":"kim"}}`))
	f.Add("push", []byte(`{"version":"4","groupKey":"g","status":"firing","alerts":[{"status":"firing","labels":{"alertname":"x","severity":"critical"},"annotations":{"summary":"y"}}]}`))
	f.Fuzz(func(t *testing.T, event string, body []byte) {
		d := source.Delivery{Header: http.Header{"X-Github-Event": {event}, "X-Github-Delivery": {"1"}}, Body: body}
		for _, hook := range []source.Hook{hooks.Generic{}, hooks.Alertmanager{}, hooks.GitHub{}} {
			items, _ := hook.Read(d) // A refused delivery has none.
			for _, item := range items {
				if item.Kind == "" {
					t.Fatalf("%T read %q as %+v", hook, body, item)
				}
			}
		}
	})
}
