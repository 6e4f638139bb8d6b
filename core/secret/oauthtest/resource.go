package oauthtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// Demand lets through only requests that bear the access token in force.
func (s *Server) Demand(next http.Handler) http.Handler { return s.demand(next, "Bearer") }

func (s *Server) demand(next http.Handler, challenge string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if access, _, _ := s.State(); access == "" || r.Header.Get("Authorization") != "Bearer "+access {
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Publication is what a protected server and its provider say of themselves.
type Publication struct {
	// Path is where the server's metadata is. Challenge is its WWW-Authenticate header.
	Path, Challenge string
	Resource        oauthex.ProtectedResourceMetadata
	Provider        oauthex.AuthServerMeta
}

// Protect serves next at /mcp of a new server, behind Demand, and has both servers publish their metadata once
// edit, if any, has changed it. From then on the provider wants the resource (RFC 8707) named in every request.
func (s *Server) Protect(next http.Handler, edit func(*Publication)) *httptest.Server {
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	p := Publication{
		Path: "/metadata", Challenge: fmt.Sprintf(`Bearer resource_metadata="%s/metadata", scope="tickets"`, site.URL),
		Resource: oauthex.ProtectedResourceMetadata{Resource: site.URL + "/mcp", AuthorizationServers: []string{s.URL}, ScopesSupported: []string{"tickets", "admin"}},
		Provider: oauthex.AuthServerMeta{
			Issuer: s.URL, AuthorizationEndpoint: s.URL + "/authorize", TokenEndpoint: s.URL + "/token", RegistrationEndpoint: s.URL + "/register",
			ScopesSupported: []string{"tickets", "admin", "offline_access"}, ResponseTypesSupported: []string{"code"},
			CodeChallengeMethodsSupported: []string{"S256"}, AuthorizationResponseIssParameterSupported: true,
		},
	}
	if edit != nil {
		edit(&p)
	}
	s.locked(func() { s.resource = p.Resource.Resource })
	mux.Handle("/mcp", s.demand(next, p.Challenge))
	mux.HandleFunc("GET "+p.Path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, p.Resource) })
	s.mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, p.Provider) })
	s.mux.HandleFunc("POST /register", func(w http.ResponseWriter, r *http.Request) {
		s.register(w, r, p.Provider.TokenEndpointAuthMethodsSupported)
	})
	return site
}

// register hands out the one client (RFC 7591), which must then authenticate as it said that it would.
func (s *Server) register(w http.ResponseWriter, r *http.Request, methods []string) {
	if len(methods) == 0 {
		methods = []string{basicMethod}
	}
	var asked oauthex.ClientRegistrationMetadata
	err := json.NewDecoder(r.Body).Decode(&asked)
	method := cmp.Or(asked.TokenEndpointAuthMethod, basicMethod)
	if err != nil || !slices.Equal(asked.RedirectURIs, []string{RedirectURL}) || !slices.Contains(methods, method) ||
		strings.Join(asked.GrantTypes, " ") != "authorization_code refresh_token" {
		reply(w, http.StatusBadRequest, answer{Error: "invalid_client_metadata"})
		return
	}
	s.locked(func() { s.method = method })
	client := &oauthex.ClientRegistrationResponse{ClientRegistrationMetadata: asked, ClientID: ClientID}
	if method != "none" {
		client.ClientSecret = ClientSecret
	}
	reply(w, http.StatusCreated, client)
}

const basicMethod = "client_secret_basic"

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
