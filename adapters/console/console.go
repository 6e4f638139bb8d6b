// Package console is the web console: pages rendered on the server from the operations that chat and the
// command line call. It decides nothing. Who may see what is ops.Sight, which every request works out afresh.
//
// To add a page, add a Page to pages(). Its routes get sessions, CSRF checks, the headers and
// the test that walks them all; its templates get the layout, and its script is loaded with it.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"deputy/core/ops"
	"deputy/core/signin"
)

// Root starts the path of everything that the console serves.
const Root = "/console/"

const (
	maxForm       = 64 << 10
	maxSearch     = 500
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed templates assets
var files embed.FS

// Page is an entry of the menu, with the routes that belong to it.
type Page struct {
	// Path follows Root. Icon names a symbol in assets/icons.svg.
	Path, Title, Icon string
	// Script names a file in assets that the page loads, if any.
	Script string
	// Listed says whose menu has the page; nil means everyone's. It guards nothing.
	Listed func(ops.Sight) bool
	Routes []Route
}

// Route is a method and a pattern that follows Root. Only a POST may change anything.
type Route struct {
	Method, Pattern string
	// Handle's error becomes a page: a *say.Error is shown, and ops.ErrUnseen is a 404.
	Handle func(*Request) error
	// Public routes need no session.
	Public bool
	// Upload is the size of the largest multipart form, which Handle parses, if that is more than other forms may have.
	Upload int64
}

// Get returns a route for people who are signed in.
func Get(pattern string, handle func(*Request) error) Route {
	return Route{Method: http.MethodGet, Pattern: pattern, Handle: handle}
}

// Post is Get for a form, which must carry the session's CSRF token.
func Post(pattern string, handle func(*Request) error) Route {
	return Route{Method: http.MethodPost, Pattern: pattern, Handle: handle}
}

// Console is the handler of Root, for every workspace.
type Console struct {
	hosts signin.Hosts
	// public is the address at which a proxy offers the console, or empty.
	public string
	pages  []Page
	roster ops.Roster
	// leaving is closed when the server shuts down.
	leaving chan struct{}
	// Nothing is built or parsed before the first request.
	handler   func() http.Handler
	version   func() string
	templates sync.Map
}

// New returns a console for the workspaces that hosts finds. public is the config's console_url.
func New(hosts signin.Hosts, public string) *Console {
	c := &Console{hosts: hosts, public: public, pages: pages(), leaving: make(chan struct{}), version: sync.OnceValue(assetVersion)}
	c.handler = sync.OnceValue(c.build)
	return c
}

// frame holds the routes that belong to no page.
func frame() Page {
	return Page{Routes: []Route{
		{Method: http.MethodGet, Pattern: "signin", Handle: showSignIn, Public: true},
		{Method: http.MethodPost, Pattern: "signin", Handle: signIn, Public: true},
		{Method: http.MethodGet, Pattern: "assets/{name}", Handle: asset, Public: true},
		Post("signout", signOut),
	}}
}

// Routes lists all that the console serves.
func (c *Console) Routes() (all []Route) {
	for _, page := range c.withFrame() {
		all = append(all, page.Routes...)
	}
	return all
}

func (c *Console) withFrame() []Page { return append([]Page{frame()}, c.pages...) }

func (c *Console) build() http.Handler {
	mux := http.NewServeMux()
	for _, page := range c.withFrame() {
		for _, route := range page.Routes {
			mux.HandleFunc(route.Method+" "+Root+route.Pattern, func(w http.ResponseWriter, r *http.Request) {
				(&Request{Request: r, Writer: w, console: c, page: page}).serve(route)
			})
		}
	}
	mux.HandleFunc(Root, func(w http.ResponseWriter, r *http.Request) {
		(&Request{Request: r, Writer: w, console: c}).serve(Get("", func(*Request) error { return ops.ErrUnseen }))
	})
	origins := http.NewCrossOriginProtection()
	if c.public != "" {
		_ = origins.AddTrustedOrigin(c.public) // The config has checked it.
	}
	return origins.Handler(mux)
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Resource-Policy": "same-origin", "X-Robots-Tag": "noindex",
	} {
		w.Header().Set(name, value)
	}
	if !c.answersTo(r.Host) {
		http.Error(w, "The console does not answer to this name. To reach it through a proxy, set console_url in the config.", http.StatusMisdirectedRequest)
		return
	}
	c.handler().ServeHTTP(w, r)
}

// answersTo refuses the names that a stranger could point at this machine, as in DNS rebinding.
func (c *Console) answersTo(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	public, _ := url.Parse(c.public) // The config has checked it.
	return net.ParseIP(name) != nil || name != "" && slices.Contains([]string{"localhost", public.Hostname()}, name)
}

// assetVersion is in each asset's address, so that browsers may keep assets for good.
func assetVersion() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // What is embedded can be read.
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func asset(r *Request) error {
	name := "assets/" + r.PathValue("name")
	if _, err := files.ReadFile(name); err != nil {
		return ops.ErrUnseen
	}
	r.Writer.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(r.Writer, r.Request, files, name)
	return nil
}
