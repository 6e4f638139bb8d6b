package host

import "net/http"

// Credential says where a resource's credential is. The zero value means that it has none.
type Credential struct {
	// Value is one from the environment, and Secret the name of a stored one.
	Value, Secret string
	// Transport reaches an OAuth2 provider through the resource's proxy.
	Transport http.RoundTripper
}
