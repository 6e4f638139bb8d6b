package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"deputy/core/budget"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// screen is the dot of every template. A page's own data is Data.
type screen struct {
	Data any
	Page Page
	Menu []Page
	// Person is nil when nobody is signed in.
	Person    *storage.Person
	Workspace string
	CSRF      string
	Flash     flash
	Query     url.Values
	zone      *time.Location
	version   string
}

// Show answers with templates/NAME.html, which defines "main", inside the layout.
func (r *Request) Show(name string, data any) { r.show(http.StatusOK, name, data) }

func (r *Request) problem(status int, title, advice string) {
	r.page.Script = ""
	r.show(status, "problem", struct{ Title, Advice string }{title, advice})
}

func (r *Request) show(status int, name string, data any) {
	s := screen{Data: data, Page: r.page, Flash: r.takeFlash(), Query: r.URL.Query(), version: r.console.version()}
	if v := r.Visit; v != nil {
		setup := v.Host.Setup()
		s.Menu, s.Person, s.Workspace, s.CSRF, s.zone = r.menu, v.Person, setup.Workspace, r.token, setup.Zone(v.Person)
	} else {
		s.Page = Page{Title: "Sign in"}
	}
	var page bytes.Buffer
	t, err := r.console.template(name)
	if err == nil {
		err = t.ExecuteTemplate(&page, "layout.html", s)
	}
	if err != nil {
		slog.Error("could not draw a console page", "template", name, "error", err)
		http.Error(r.Writer, "The page could not be drawn. The gateway's log has the cause.", http.StatusInternalServerError)
		return
	}
	r.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.Writer.WriteHeader(status)
	_, _ = page.WriteTo(r.Writer) // The browser has left if this fails.
}

func (c *Console) template(name string) (*template.Template, error) {
	if t, ok := c.templates.Load(name); ok {
		return t.(*template.Template), nil
	}
	t, err := template.New("").Funcs(template.FuncMap{
		"count": budget.Tokens, "clip": say.Clip, "reveal": reveal, "indent": indent, "tone": tone,
		"grant": grant, "money": money, "span": span, "pieces": pieces, "list": func(s ...string) []string { return s },
	}).ParseFS(files, "templates/layout.html", "templates/"+name+".html")
	if err == nil {
		c.templates.Store(name, t)
	}
	return t, err
}

// Asset returns the address of a file in assets.
func (s screen) Asset(name string) string { return Root + "assets/" + name + "?v=" + s.version }

// Of returns the screen with other data, for a template that draws a part.
func (s screen) Of(data any) screen {
	s.Data = data
	return s
}

// Icon returns the address of a symbol.
func (s screen) Icon(name string) string { return s.Asset("icons.svg") + "#" + name }

// With returns this page's query with one field changed, from the first page of results.
func (s screen) With(name string, value any) string {
	query := url.Values{}
	for key, values := range s.Query {
		if key != "before" && values[0] != "" {
			query[key] = values
		}
	}
	query.Set(name, fmt.Sprint(value))
	return "?" + query.Encode()
}

// moment is an instant in the viewer's zone, for the template "time".
type moment struct{ Exact, Full, Short string }

// At words an instant: a near one by its distance, and others by their date.
func (s screen) At(t time.Time) moment {
	t, ago := t.In(s.zone), time.Since(t)
	m := moment{t.Format(time.RFC3339), t.Format("2006-01-02 15:04:05 MST"), t.Format("2 Jan 2006")}
	words := fmt.Sprintf("%.0f min", ago.Abs().Minutes())
	if ago.Abs() >= 90*time.Minute {
		words = fmt.Sprintf("%.0f h", ago.Abs().Hours())
	}
	switch {
	case ago.Abs() < time.Minute:
		m.Short = "now"
	case ago > 0 && ago < 20*time.Hour:
		m.Short = words + " ago"
	case ago < 0 && ago > -20*time.Hour:
		m.Short = "in " + words
	case ago.Abs() < 180*24*time.Hour:
		m.Short = t.Format("2 Jan 15:04")
	}
	return m
}

// Clock is At to the second.
func (s screen) Clock(t time.Time) moment {
	m := s.At(t)
	m.Short = t.In(s.zone).Format("2 Jan 15:04:05")
	return m
}

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 2*time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.0f h", d.Hours())
}

// money keeps four decimals only for less than a cent.
func money(millionths int64) string {
	if millionths > 0 && millionths < 10_000 {
		return fmt.Sprintf("%.4f", float64(millionths)/1e6)
	}
	return fmt.Sprintf("%.2f", float64(millionths)/1e6)
}

// grant words a stored grant.
func grant(spec json.RawMessage) (string, error) {
	var g policy.Grant
	err := json.Unmarshal(spec, &g)
	return say.Reveal(g.String()), err
}

// reveal is say.Reveal that keeps lines.
func reveal(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = say.Reveal(line)
	}
	return strings.Join(lines, "\n")
}

// indent lays JSON out in lines.
func indent(data json.RawMessage) (string, error) {
	var out bytes.Buffer
	err := json.Indent(&out, data, "", "  ")
	return out.String(), err
}

type piece struct {
	Text string
	Code bool
}

// pieces splits one of the gateway's sentences at its code spans.
func pieces(sentence string) (all []piece) {
	for i, text := range strings.Split(sentence, "`") {
		all = append(all, piece{text, i%2 == 1})
	}
	return all
}

// tone is the class that colours a state, a verdict or an outcome.
func tone(word any) string {
	switch fmt.Sprint(word) {
	case "up", "active", "done", "auto", "approved", "sent", "ok":
		return "good"
	case "ask", "asked", "waiting", "retrying", "paused", "held", "expired", "unknown":
		return "warn"
	case "down", "failed", "deny", "denied", "revoked", "lapsed", "invalid":
		return "bad"
	case "running", "pending", "started", "standing by", "collected", "digested":
		return "info"
	}
	return "plain"
}
