package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"deputy/storage"
)

// serveHealth answers /healthz and /readyz on the address, if there is one, until ctx ends.
func serveHealth(ctx context.Context, address string, store *storage.Store) error {
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; set listen in the config to a free address", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if store.Ping(r.Context()) != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	fmt.Printf("Listening on http://%s\n", listener.Addr())
	return nil
}
