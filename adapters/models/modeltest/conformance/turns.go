package conformance

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/models"
	"deputy/adapters/models/modeltest"
	"deputy/core/model"
)

func turn(t *testing.T, s Subject, onText func(string)) {
	reply := modeltest.Reply{Text: "Grüße, 世界 <&>", Truncated: true, CachedTokens: 9}
	server, _ := s.Serve(t, reply)
	got := Complete(t, s.Connect(t, models.Options{BaseURL: server.URL(), MaxTokens: 99, ReasoningEffort: "low"}), Question(onText))
	r := Last(server)
	usage := model.Usage{Input: int64(r.Tokens()), Cached: 9, Output: int64(reply.Tokens())}
	if want := (model.Response{Message: model.Text(model.Assistant, reply.Text), Usage: usage, Truncated: true}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if r.System() != "Be brief." || r.LastUser() != "Read a\n\nand b" || !slices.Equal(r.ToolNames(), []string{"files_read"}) ||
		r.MaxTokens != 99 || r.ReasoningEffort != "low" || r.Stream != (onText != nil) {
		t.Errorf("sent %s", r.Raw)
	}
}

var thoughtful = modeltest.Reply{Text: "Reading.", Reasoning: "Let me see.", Signature: "c2ln", Calls: []modeltest.Call{
	{Name: "files_read", Arguments: `{"path":"a"}`}, {Name: "files_read"},
}}

func noneRefused(t *testing.T, server *modeltest.Server) {
	t.Helper()
	for _, r := range server.Requests() {
		if r.Refused != "" {
			t.Errorf("%s: %s", r.Refused, r.Raw)
		}
	}
}

// thoughts counts the turns that came back with their reasoning.
func thoughts(r modeltest.Request) int {
	return len(slices.DeleteFunc(slices.Clone(r.Messages), func(m modeltest.Message) bool { return m.ReasoningContent != thoughtful.Reasoning }))
}

func callsAndReasoning(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, thoughtful)
	first := Complete(t, m, Question(onText))
	if p := first.Message.Parts; len(p) != 3 || p[0].Text != "Reading." || p[1].Call.Arguments != `{"path":"a"}` || p[2].Call.Arguments != "{}" || first.Truncated {
		t.Fatalf("got %s", Parts(first))
	}
	request := Continue(t, Question(onText), first.Message)
	request.Stable = 1
	second := Complete(t, m, request)
	request = Continue(t, request, second.Message)
	request.Stable = 4
	if Complete(t, m, request); Parts(second) != `[{"text":"r0+r1"}]` || thoughts(Last(server)) != 2 {
		t.Errorf("got %s, then sent %s", Parts(second), Last(server).Raw)
	}

	// Another model is not shown the reasoning.
	if Complete(t, s.Connect(t, models.Options{BaseURL: server.URL(), Model: "other"}), request); thoughts(Last(server)) != 0 {
		t.Errorf("sent %s", Last(server).Raw)
	}
	noneRefused(t, server)

	// The fake misses reasoning that is dropped.
	first.Message.Opaque = nil
	Fails(t, m, Continue(t, Question(onText), first.Message), model.Rejected, "HTTP 400")
}

func changedPast(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, thoughtful)
	for _, change := range []func(*model.Request){
		func(r *model.Request) { r.System = "Be thorough." },
		func(r *model.Request) { r.Tools = []model.ToolSpec{{Name: "clock"}} },
		func(r *model.Request) { r.Tools = nil },
		func(r *model.Request) { r.Messages[0] = model.Text(model.User, "A summary.") },
		func(r *model.Request) { r.Messages = r.Messages[1:] },
		func(r *model.Request) { r.Messages[1].Parts[0].Text = "Masked." },
		func(r *model.Request) { r.Messages[2].Parts[0].Result.Content = "Shortened." },
	} {
		request := Question(onText)
		for step := range 4 {
			if step == 2 {
				change(&request)
			}
			request = Continue(t, request, Complete(t, m, request).Message)
		}
		if thoughts(Last(server)) == 0 {
			t.Errorf("reasoning from after the change was left out: %s", Last(server).Raw)
		}
	}
	noneRefused(t, server)
}

func foreignHistory(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, modeltest.Reply{Text: "ok"})
	calls := model.Message{Role: model.Assistant, Opaque: json.RawMessage(`{"api":"else","model":"m","kept":{"reasoning_content":"alien"}}`), Parts: []model.Part{
		{Text: " \n"},
		{Call: &model.Call{ID: "functions.read:0", Name: "files.read 文件", Arguments: `{"path":`}},
		{Call: &model.Call{ID: "functions_read_0", Name: "", Arguments: `[1]`}},
		{Call: &model.Call{ID: strings.Repeat("x", 200), Name: strings.Repeat("n", 200)}},
	}}
	request := Question(onText)
	request.Messages = []model.Message{model.Text(model.Assistant, "Hello."), model.Text(model.User, ""), {Role: model.Assistant, Opaque: json.RawMessage(`7`)}, {Role: model.User}}
	request = Continue(t, Continue(t, request, calls), calls)
	*request.Messages[5].Parts[0].Result = model.Result{CallID: "functions.read:0", Failed: true}
	request.CacheKey = strings.Repeat("k", 200)
	for _, tools := range [][]model.ToolSpec{request.Tools, nil} {
		request.Tools = tools
		if got := Parts(Complete(t, m, request)); got != `[{"text":"r0+r1+r2"}]` || strings.Contains(string(Last(server).Raw), "alien") {
			t.Errorf("got %s for %s", got, Last(server).Raw)
		}
	}
	earlier := Last(server).Messages
	request.Messages = append(request.Messages, model.Text(model.Assistant, "Done."))
	Complete(t, m, request)
	earlier[len(earlier)-1].Cached = false
	if later := Last(server).Messages[:len(earlier)]; !reflect.DeepEqual(earlier, later) {
		t.Errorf("the prefix changed from %+v to %+v", earlier, later)
	}
	noneRefused(t, server)
}

func images(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, modeltest.Reply{Text: "ok"})
	request := Question(onText)
	request.Messages[0].Parts = []model.Part{
		{Image: &model.Image{MediaType: "image/png", Data: []byte("\x89PNG")}}, {Text: "Compare."}, {Image: &model.Image{MediaType: "image/jpeg", Data: []byte{255, 216}}},
	}
	Complete(t, m, request)
	want := []modeltest.Image{{MediaType: "image/png", Data: []byte("\x89PNG")}, {MediaType: "image/jpeg", Data: []byte{255, 216}}}
	if r := Last(server); !reflect.DeepEqual(r.Images(), want) || r.LastUser() != "Compare." {
		t.Errorf("sent %s", r.Raw)
	}
}

func refusals(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, modeltest.Reply{Calls: thoughtful.Calls})
	paired := Continue(t, Question(onText), Complete(t, m, Question(onText)).Message)
	request := paired
	request.Messages = paired.Messages[:2]
	Fails(t, m, request, model.Rejected, "no results")
	request.Messages = []model.Message{paired.Messages[0], paired.Messages[2]}
	Fails(t, m, request, model.Rejected, "no open tool call")
	request = Question(onText)
	request.Tools[0].Name = "files.read"
	Fails(t, m, request, model.Rejected, "files.read")

	Complete(t, m, paired)
	size := Last(server).Tokens()
	server.SetWindow(size)
	Complete(t, m, paired)
	server.SetWindow(size - 1)
	Fails(t, m, paired, model.Overflow, "tokens")
}

func textShowsEarly(t *testing.T, s Subject) {
	hold := make(chan struct{})
	server, _ := s.Serve(t, modeltest.Reply{Reasoning: "hidden", Text: "abc", Hold: hold, Rest: "d", Calls: thoughtful.Calls})
	var shown []string
	got := Complete(t, s.Connect(t, models.Options{BaseURL: server.URL(), Timeout: patience}), Question(func(soFar string) {
		if shown = append(shown, soFar); soFar == "abc" {
			close(hold)
		}
	}))
	if !slices.Equal(shown, []string{"a", "ab", "abc", "abcd"}) || got.Message.Parts[0].Text != "abcd" {
		t.Errorf("showed %q and got %s", shown, Parts(got))
	}
}
