package secret

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"deputy/core/tool"
	"deputy/storage"
)

const (
	// requestLife bounds a request to the provider, and claimLife leaves time to store its answer.
	requestLife = 20 * time.Second
	claimLife   = 2 * requestLife
	claimPoll   = 100 * time.Millisecond
	// early is how long before it expires a token is replaced, at most.
	early = 2 * time.Minute
)

// login is the value of an OAuth2 secret.
type login struct {
	Client       Client `json:"client"`
	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token"`
	// Expiry and RenewAt are zero for a token that does not expire.
	Expiry  time.Time `json:"expiry"`
	RenewAt time.Time `json:"renew_at"`
}

func loginOf(client Client, token *oauth2.Token) login {
	l := login{Client: client, AccessToken: token.AccessToken, RefreshToken: token.RefreshToken, Expiry: token.Expiry, RenewAt: token.Expiry}
	if !l.Expiry.IsZero() && l.RefreshToken != "" {
		l.RenewAt = l.Expiry.Add(-min(early, time.Until(l.Expiry)/2))
	}
	return l
}

func (l login) due() bool { return !l.RenewAt.IsZero() && time.Now().After(l.RenewAt) }

func lapsed(name string) *Problem {
	return &Problem{Advice: fmt.Sprintf("Its login has expired or was revoked. An operator must run `deputy secret login %s` again.", name)}
}

// refresh renews a login that the caller has claimed. It outlives ctx, since a provider that rotates
// refresh tokens has spent the old one by the time it answers.
func (s *unsealed) refresh(ctx context.Context, store *storage.Store, transport http.RoundTripper) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimLife)
	defer cancel()
	if s.login.RefreshToken == "" {
		return s.lapse(ctx, store)
	}
	client := s.login.Client
	token, err := client.renew(through(ctx, transport), s.login.RefreshToken)
	if err == nil {
		s.login = loginOf(client, token)
		return s.save(ctx, store, OAuth2, "refreshed")
	}
	// GitHub has a code of its own.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "bad_refresh_token") {
		return s.lapse(ctx, store)
	}
	if err := store.Do(ctx, func(tx *storage.Tx) error { tx.ReleaseSecret(s.Secret); return nil }); err != nil {
		return err
	}
	if time.Now().Before(s.login.Expiry) {
		return nil
	}
	return &Problem{
		fmt.Sprintf("Its login could not be renewed just now. If that lasts, an operator must run `deputy secret login %s` again.", s.Name),
		explain(err, s.parts()...),
	}
}

// renew spends a refresh token. The library's own refresh cannot name a resource, while this request takes any grant.
func (c Client) renew(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}}
	if c.Resource != "" {
		form.Set("resource", c.Resource)
	}
	request := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.TokenURL, AuthStyle: c.config().Endpoint.AuthStyle, EndpointParams: form}
	return request.Token(ctx)
}

func (s *unsealed) lapse(ctx context.Context, store *storage.Store) error {
	if err := s.save(ctx, store, Lapsed, "lapsed"); err != nil {
		return err
	}
	return lapsed(s.Name)
}

// save keeps trying until ctx ends, as the new refresh token exists nowhere else. What an operator has set meanwhile stays.
func (s *unsealed) save(ctx context.Context, store *storage.Store, kind storage.SecretKind, outcome string) error {
	for {
		err := store.Do(ctx, func(tx *storage.Tx) error {
			replaced, err := tx.ReplaceSecret(s.Secret, kind, tool.Encode(s.login))
			if replaced {
				tx.Audit(Vault{}.record(s.Name, outcome))
			}
			return err
		})
		if err == nil || !storage.Pause(ctx, time.Second) {
			return err
		}
	}
}

// through has the library use a transport.
func through(ctx context.Context, transport http.RoundTripper) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, webClient(transport))
}

// webClient follows no redirect, which would carry secrets elsewhere.
func webClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: transport, Timeout: requestLife,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// explain words the library's error without the provider's body or any of the secrets.
func explain(err error, secrets ...string) error {
	text := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		text = fmt.Sprintf("the provider answered HTTP %d", refusal.Response.StatusCode)
		if refusal.ErrorCode != "" {
			text += fmt.Sprintf(" with %q %q", refusal.ErrorCode, refusal.ErrorDescription)
		}
	}
	return errors.New(tool.NewMask(secrets...).Part(text, 0, 500))
}
