package route

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"deputy/core/model"
)

var anyPlaceholder = regexp.MustCompile(`masked-(email|phone|card)-[a-z]{12}`)

func TestWhatIsMasked(t *testing.T) {
	cases := map[string]string{
		"Ask <a.b+c@mail.example.co.uk>.":          "Ask <EMAIL>.",
		"邮箱是zoë@example.com，手机号是13812345678。":      "邮箱是EMAIL，手机号是PHONE。",
		"_ana@example.com_ or ben@example.com.":    "_EMAIL_ or EMAIL.",
		`{"a":"x\nana@example.com\u003cb@c.de"}`:   `{"a":"x\nEMAIL\u003cEMAIL"}`,
		`{"a":"\"\\","n":4111111111111111}`:        `{"a":"\"\\","n":"CARD"}`,
		`{"phone_number": "4155550132"}`:           `{"phone_number": "PHONE"}`,
		"+1 (415) 555-0132, +4930123456":           "PHONE, PHONE",
		"(415) 555-0132 / 415.555.0132.":           "PHONE / PHONE.",
		"(020 7946 0958) 06 12 34 56 78":           "(PHONE) PHONE",
		"138-1234-5678 415-555-0132":               "PHONE PHONE",
		"415-555-0132:ana,4111111111111111:12/29":  "PHONE:ana,CARD:12/29",
		"4111 1111 1111 1111 12/29":                "CARD 12/29",
		"3782-822463-10005, 5555555555554444 1234": "CARD, CARD 1234",
	}
	for _, plain := range []string{
		"2024-01-02 03:04:05 +0100", "2024-01-02T03:04:05.123456789+08:00", "01.02.2024 10:30", "01-02-2024", "20240102",
		"192.168.100.200", "+192.168.10.100", "+2024-01-02 done", "2001:db8::1234:5678", "v1.22.333", "react@18.2.0", "120.0.6099.109",
		"1704164645", "1704164645123", "1704164645.123456", "1175928847299117063", "-1001234567890", "ORD-4111111111111111",
		"4111111111111112", "0.4111111111111111", "550e8400-e29b-41d4-a716-446655440000", "200 512 1024", "+37.7749295",
		"root@localhost", "@ana", "phone: 2024-01-02", "hotel 12345678",
	} {
		cases[plain] = plain
	}
	for text, want := range cases {
		got := anyPlaceholder.ReplaceAllStringFunc(newMasker(nil).hide(text), func(p string) string { return strings.ToUpper(strings.Split(p, "-")[1]) })
		if got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestMaskingRoundTrip(t *testing.T) {
	const text = `{"to":"ana@example.com"}`
	request := func() model.Request {
		return model.Request{System: text, Messages: []model.Message{{Parts: []model.Part{
			{Text: text}, {Call: &model.Call{Arguments: text}}, {Result: &model.Result{Content: text}},
		}}}}
	}
	sent := func(m *Model) (seen string) {
		m.Model = answerer(func(request model.Request) (model.Response, error) {
			wire, err := json.Marshal([]any{request.System, request.Messages})
			seen = string(wire)
			request.OnText(request.System)
			return model.Response{Message: request.Messages[0]}, err
		})
		original, streamed := request(), ""
		original.OnText = func(soFar string) { streamed = soFar }
		response, err := New([]*Model{m}).Complete(t.Context(), free{}, "", false, fixed(original))
		if want := request().Messages; err != nil || streamed != text || !reflect.DeepEqual(response.Message, want[0]) || !reflect.DeepEqual(original.Messages, want) {
			t.Errorf("got %+v, streamed %q, %v", response, streamed, err)
		}
		return seen
	}
	masked := sent(&Model{Mask: true, MaskKey: []byte("k")})
	if strings.Contains(masked, "@") || masked != sent(&Model{Mask: true, MaskKey: []byte("k")}) || masked == sent(&Model{Mask: true}) {
		t.Errorf("not masked by the key: %s", masked)
	}
	if local := sent(&Model{Mask: true, Local: true}); strings.Count(local, "@") != 4 {
		t.Errorf("a local model got %s", local)
	}
}

func TestMaskingLosesNothing(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"ana@example.com", "+14155550132", "4111111111111111", "masked-", "m", "n", "u00", "中", "1", " ", " ", "\n", "<", `\`, `"`, "-", ".", "@", "(", "e"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "") + "!"
		k := newMasker(nil)
		hidden, shown := k.hide(text), ""
		onText := k.stream(func(soFar string) { shown = soFar })
		for end := 0; end < len(hidden); {
			end = min(len(hidden), end+rapid.IntRange(1, 40).Draw(t, "chunk"))
			if onText(hidden[:end]); !strings.HasPrefix(text, shown) {
				t.Fatalf("streamed %q", shown)
			}
		}
		if k.restore(hidden) != text || len(shown) <= len(text)-maxPlaceholder {
			t.Fatalf("restored %q and streamed %q", k.restore(hidden), shown)
		}
		encoded, _ := json.Marshal([]any{text, 4111111111111111, text})
		if hidden := k.hide(string(encoded)); !json.Valid([]byte(hidden)) || !json.Valid([]byte(k.restore(hidden))) {
			t.Fatalf("broke JSON: %s", hidden)
		}
	})
}

func BenchmarkHide(b *testing.B) {
	for _, unit := range []string{"Some plain words. ", "2024-01-02 03:04:05 10.0.0.1 200 512\n", "1 ", "a@", "a.", "(", "+", `\`, "a@b.cd "} {
		text := strings.Repeat(unit, 300_000/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				newMasker(nil).hide(text)
			}
		})
	}
}
