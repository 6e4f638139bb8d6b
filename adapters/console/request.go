package console

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/signin"
	"deputy/core/view"
	"deputy/storage"
)

// Request is one use of a route.
type Request struct {
	*http.Request
	Writer http.ResponseWriter
	// Visit is who is signed in. It is nil on a public route.
	Visit *view.Visit

	console *Console
	page    Page
	// token is the session's CSRF token, and menu the pages that its person is offered.
	token string
	menu  []Page
}

// csrfHeader carries the token of a form that a script sends, which is then checked before any upload is read.
const csrfHeader = "Deputy-CSRF"

var errForged = errors.New("the form is not this session's")

func (r *Request) serve(route Route) {
	limit := int64(maxForm)
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data;") {
		limit = max(limit, route.Upload)
	}
	r.Body = http.MaxBytesReader(r.Writer, r.Body, limit)
	err := r.ParseForm()
	if err != nil || len(r.URL.RawQuery) > maxForm {
		r.problem(http.StatusBadRequest, "That request could not be read", "It is malformed, or larger than 64 KB.")
		return
	}
	r.cleanForm()
	if !route.Public {
		err = cmp.Or(r.admit(), r.checkSearch())
	}
	if err == nil {
		err = route.Handle(r)
	}
	refusal, refused := errors.AsType[*say.Error](err)
	switch {
	case err == nil || r.Context().Err() != nil:
	case errors.Is(err, signin.ErrNoSession):
		r.Visit = nil
		r.show(http.StatusUnauthorized, "signin", signInPage{})
	case errors.Is(err, errForged):
		r.problem(http.StatusForbidden, "That form is out of date", "Go back, reload the page and try again.")
	case errors.Is(err, ops.ErrUnseen) || errors.Is(err, storage.ErrNotFound):
		r.problem(http.StatusNotFound, "Nothing here", "There is no such page, or it is not yours to see.")
	case refused && r.Method == http.MethodPost:
		r.back(flash{Text: refusal.Plain(""), Bad: true})
	case refused:
		r.problem(http.StatusBadRequest, "That did not work", refusal.Plain(""))
	default:
		slog.Error("a console page failed", "route", r.Pattern, "error", err)
		r.problem(http.StatusInternalServerError, "Something went wrong", "The gateway's log has the cause.")
	}
}

// cleanForm makes every field fit to store.
func (r *Request) cleanForm() {
	for _, values := range r.Form {
		for i, value := range values {
			values[i] = storage.Clean(value)
		}
	}
}

// checkSearch refuses search words past maxSearch, on whichever page.
func (r *Request) checkSearch() error {
	if max(utf8.RuneCountInString(r.Field("find")), utf8.RuneCountInString(r.Field("q"))) > maxSearch {
		return say.Errorf("A search has up to %d characters.", maxSearch)
	}
	return nil
}

func (r *Request) admit() error {
	cookie, err := r.Cookie(r.console.cookie(sessionCookie, "", 0).Name)
	if err != nil {
		return signin.ErrNoSession
	}
	session, err := r.console.hosts.Open(cookie.Value)
	if err != nil {
		return err
	}
	r.Visit, err = view.Begin(r.Context(), session, &r.console.roster, func(s ops.Sight) {
		r.menu = nil
		for _, page := range r.console.pages {
			if page.Listed == nil || page.Listed(s) {
				r.menu = append(r.menu, page)
			}
		}
	})
	r.token = csrfToken(cookie.Value)
	if err == nil && r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(cmp.Or(r.Header.Get(csrfHeader), r.PostForm.Get("csrf"))), []byte(r.token)) != 1 {
		return errForged
	}
	return err
}

// Read shows a template with what one transaction has read.
func Read[T any](r *Request, template string, read func(view.View) (T, error)) error {
	data, err := view.Get(r.Context(), r.Visit, read)
	if err == nil {
		r.Show(template, data)
	}
	return err
}

// Change runs an operation in one transaction, and goes back to the form's page with its answer.
func (r *Request) Change(change func(view.View) (string, error)) error {
	answer, err := view.Get(r.Context(), r.Visit, change)
	if err == nil {
		r.back(flash{Text: answer})
	}
	return err
}

// back returns to the page that a form was on.
func (r *Request) back(f flash) {
	to := Root + r.page.Path
	if from, err := url.Parse(r.Referer()); err == nil && strings.HasPrefix(from.EscapedPath(), Root) && !strings.Contains(from.Path, "..") {
		to = from.RequestURI()
	}
	r.redirect(to, f)
}

func (r *Request) redirect(to string, f flash) {
	r.leave(f)
	http.Redirect(r.Writer, r.Request, to, http.StatusSeeOther)
}

// Number returns a part of the path or a field of the form. It is zero unless that is a positive number.
func Number[N ~int64](r *Request, name string) N {
	n, err := strconv.ParseInt(strings.TrimPrefix(cmp.Or(r.PathValue(name), r.Field(name)), "#"), 10, 64)
	if err != nil || n < 0 {
		return 0
	}
	return N(n)
}

// Field returns a field of the form or the query, without the space around it.
func (r *Request) Field(name string) string { return strings.TrimSpace(r.Form.Get(name)) }
