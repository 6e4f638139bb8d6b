package web

import (
	"cmp"
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"strconv"

	"deputy/core/tool"
	"deputy/policy"
)

// Engine is a search service.
type Engine string

// See https://docs.searxng.org/dev/search_api.html and https://api-dashboard.search.brave.com/docs.
const (
	SearXNG Engine = "searxng"
	Brave   Engine = "brave"
)

const (
	braveURL        = "https://api.search.brave.com"
	maxResults      = 10
	maxSnippetBytes = 400
)

type query struct{ Query, Recent string }

// found is what either engine answers. SearXNG has results with content, and Brave web.results with a description.
type found struct {
	Results      []hit
	Web          struct{ Results []hit }
	Unresponsive [][]string `json:"unresponsive_engines"`
}

type hit struct{ Title, URL, Content, Description string }

type result struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet,omitempty"`
}

func (r *Resource) search(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	var q query
	if err := call.Decode(&q); err != nil {
		return nil, err
	}
	client := r.searches.For(call).Client()
	// A redirect would take the key along, and SearXNG answers a "!!bang" with one to any site.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	target, header := r.request(q, call.Credential)
	a, err := get(ctx, client, target, header)
	var f found
	switch {
	case err != nil:
		return nil, err
	case a.status == http.StatusForbidden && r.engine == SearXNG:
		return nil, tool.Errorf(tool.Failed, "SearXNG answered HTTP 403. Its operator must add json to search.formats in settings.yml.")
	case !a.ok():
		return nil, a.refusal("The search engine")
	case json.Unmarshal(a.body, &f) != nil:
		return nil, tool.Errorf(tool.Failed, "The answer is not that of %s. The operator should check search_url.", r.engine)
	case len(f.Results) == 0 && len(f.Unresponsive) > 0:
		return nil, tool.Errorf(tool.Unavailable, "Nothing was found, but these engines did not answer: %.100q", f.Unresponsive[:min(len(f.Unresponsive), 10)])
	}
	results := []result{}
	for _, h := range append(f.Results, f.Web.Results...) {
		if u, err := policy.NormalURL(h.URL); err == nil && len(results) < maxResults {
			snippet := cmp.Or(h.Content, html.UnescapeString(h.Description))
			results = append(results, result{tool.Fit(h.Title, maxTitleBytes), u.String(), tool.Fit(snippet, maxSnippetBytes)})
		}
	}
	return tool.Encode(map[string][]result{"results": results}), nil
}

func (r *Resource) request(q query, credential string) (string, http.Header) {
	values, header := url.Values{"q": {q.Query}}, http.Header{"Accept": {"application/json"}}
	path := "search"
	if r.engine == Brave {
		path = "res/v1/web/search"
		values.Set("count", strconv.Itoa(maxResults))
		values.Set("text_decorations", "false")
		header.Set("X-Subscription-Token", credential)
		if q.Recent != "" {
			values.Set("freshness", "p"+q.Recent[:1])
		}
	} else {
		values.Set("format", "json")
		if q.Recent != "" {
			values.Set("time_range", q.Recent)
		}
	}
	target := r.searchURL.JoinPath(path)
	target.RawQuery = values.Encode()
	return target.String(), header
}
