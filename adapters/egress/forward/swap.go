package forward

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"deputy/core/tool"
)

// maxMasked bounds an answer that is held whole in order to be masked.
const maxMasked = 16 << 20

// Swap lets a program use a credential at one origin without ever holding it.
type Swap struct {
	// Placeholder is what the program holds instead.
	Placeholder string
	// Authority is the PEM certificate that the program must trust. Its key signed one certificate and is gone.
	Authority []byte

	origin     *url.URL
	credential string
	mask       tool.Mask
	tls        *tls.Config
}

// NewSwap takes an origin from policy.NormalURL.
func NewSwap(origin *url.URL, credential string) (*Swap, error) {
	s := &Swap{Placeholder: "placeholder-" + rand.Text(), origin: origin, credential: credential, mask: tool.NewMask(credential)}
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "Deputy sandbox"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	root, err := issue(authority, nil)
	if err != nil {
		return nil, err
	}
	server := &x509.Certificate{Subject: pkix.Name{CommonName: "Deputy gate"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	if ip := net.ParseIP(origin.Hostname()); ip != nil {
		server.IPAddresses = []net.IP{ip}
	} else {
		server.DNSNames = []string{origin.Hostname()}
	}
	leaf, err := issue(server, root)
	if err != nil {
		return nil, err
	}
	s.Authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})
	s.tls = &tls.Config{Certificates: []tls.Certificate{*leaf}}
	return s, nil
}

// issue makes a key and its certificate, which signs itself if there is no signer.
func issue(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}, err
}

func (s *Swap) covers(scheme, address string) bool {
	return s != nil && scheme == s.origin.Scheme && address == Address(s.origin)
}

// fill puts the credential into a header's value, also under the base64 of Basic.
func (s *Swap) fill(value string) string {
	if encoded, basic := strings.CutPrefix(value, "Basic "); basic {
		if pair, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return "Basic " + base64.StdEncoding.EncodeToString([]byte(strings.Replace(string(pair), s.Placeholder, s.credential, 1)))
		}
	}
	return strings.Replace(value, s.Placeholder, s.credential, 1)
}

type swapping struct {
	*Swap
	next http.RoundTripper
}

func (s swapping) RoundTrip(request *http.Request) (*http.Response, error) {
	// The context's values are left behind: through them, interim answers would be passed on unmasked.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(request.Context(), cancel)()
	request = request.Clone(ctx)
	// An answer that came compressed or in pieces would get past the mask.
	for _, name := range []string{"Accept-Encoding", "Range", "If-Range"} {
		request.Header.Del(name)
	}
	change(request.Header, s.fill)
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMasked+1))
	switch encoding := response.Header.Get("Content-Encoding"); {
	case err != nil:
		return nil, err
	case len(body) > maxMasked:
		return nil, tool.Errorf(tool.TooLarge, "An answer from the credential's host may have at most %d bytes.", maxMasked)
	case len(body) > 0 && encoding != "" && encoding != "identity":
		return nil, tool.Errorf(tool.Failed, "The answer from the credential's host has an encoding that was not asked for.")
	}
	masked := s.mask.Text(string(body))
	answer := &http.Response{StatusCode: response.StatusCode, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(masked)), ContentLength: int64(len(masked))}
	for name, values := range response.Header {
		if s.mask.Text(name) == name {
			answer.Header[name] = values
		}
	}
	change(answer.Header, s.mask.Text)
	if request.Method != http.MethodHead {
		answer.Header.Set("Content-Length", strconv.Itoa(len(masked)))
	}
	return answer, nil
}

func change(header http.Header, to func(string) string) {
	for _, values := range header {
		for i, value := range values {
			values[i] = to(value)
		}
	}
}
