package sqldb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// TLS says how a connection is protected. Empty means Off for this machine, and Verify for any other.
type TLS string

// The values of TLS.
const (
	Verify TLS = "verify"
	Off    TLS = "off"
)

// Options describes the database. Its password is each call's credential.
type Options struct {
	// URL is postgres://user@host[:port]/database or mysql://user@host[:port]/database.
	URL string
	// Socket is dialled in place of the URL's host: for Postgres the socket's folder, for MySQL the socket.
	Socket string
	TLS    TLS
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string
	// MaxRows is 1,000 if zero.
	MaxRows int
	// AllowPrivileged lets query run as a user whose rights reach past a read-only transaction.
	AllowPrivileged bool
}

// server is where and how to connect.
type server struct {
	user, host, database, socket, caFile string
	port                                 uint16
	encrypted                            bool
}

// parse repeats nothing of the URL in its errors, since a password may have been put there.
func parse(options Options) (dialect, error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.User.Username() == "" || address.Hostname() == "" || len(address.Path) < 2 {
		return nil, errors.New("url is written postgres://user@host/database or mysql://user@host/database")
	}
	if _, given := address.User.Password(); given || strings.ContainsAny(options.URL, "?#") {
		return nil, errors.New("url must have no password, query or fragment; the password goes in credential, and see the keys tls and socket")
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), "0"), 10, 16)
	if err != nil {
		return nil, errors.New("the port in url must be at most 65535")
	}
	s := server{user: address.User.Username(), host: address.Hostname(), database: address.Path[1:], socket: options.Socket, caFile: options.CAFile}
	ip, _ := netip.ParseAddr(s.host)
	local := s.socket != "" || s.host == "localhost" || ip.IsLoopback()
	s.encrypted = options.TLS == Verify || options.TLS == "" && (!local || s.caFile != "")
	if s.caFile != "" && !s.encrypted {
		return nil, errors.New("ca_file has no effect with tls: off; remove one of them")
	}
	switch address.Scheme {
	case "postgres", "postgresql":
		s.port = cmp.Or(uint16(port), 5432)
		return postgres{s}, nil
	case "mysql", "mariadb":
		s.port = cmp.Or(uint16(port), 3306)
		return mysqlServer{s}, nil
	}
	return nil, errors.New("url must start with postgres:// or mysql://")
}

// tlsConfig is nil for a connection in the clear.
func (s server) tlsConfig() (*tls.Config, error) {
	if !s.encrypted {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.host}
	if s.caFile != "" {
		authorities, err := os.ReadFile(s.caFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file cannot be read: %w", errors.Unwrap(err))
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("ca_file holds no PEM certificate")
		}
	}
	return config, nil
}
