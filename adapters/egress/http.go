package egress

import (
	"cmp"
	"net"
	"net/http"
	"net/url"

	"deputy/core/tool"
)

const maxRedirects = 10

var webPorts = map[string]string{"http": "80", "https": "443"}

// Client returns a client whose every request passes the gate, and whose redirects must also pass
// the call's constraints. It keeps no connection, since one that was judged for this call must serve no other.
func (p Pass) Client() *http.Client {
	return &http.Client{Transport: p, Timeout: p.gate.MaxTime, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return tool.Errorf(tool.Failed, "There were more than %d redirects.", maxRedirects)
		}
		next.Header.Del("Referer")
		if next.URL.User != nil || !p.reach.Permits(next.URL.String()) {
			p.reach.Note(addressOf(next.URL) + " refused")
			return tool.Errorf(tool.NotAllowed, "The answer redirects to %.500s, which this call may not follow.", next.URL.Redacted())
		}
		return nil
	}}
}

// RoundTrip makes one request through the gate. The cap on size counts decompressed bytes.
func (p Pass) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{DialContext: p.direct, DisableKeepAlives: true, ForceAttemptHTTP2: true, TLSHandshakeTimeout: dialTime, MaxResponseHeaderBytes: 1 << 20}
	proxy, err := p.proxyOf(request)
	if err == nil && proxy != nil {
		transport.Proxy, transport.DialContext = http.ProxyURL(proxy), p.gate.Dial
		err = p.judgeForProxy(request.Context(), addressOf(request.URL))
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body = &capped{response.Body, p.gate.MaxBytes, p.gate.MaxBytes}
	}
	return response, err
}

func addressOf(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), webPorts[u.Scheme]))
}
