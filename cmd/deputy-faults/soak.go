//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"deputy/cmd/internal/harness"
	"deputy/storage"
)

const (
	soakSamples  = 120
	metricsToken = "a-token-for-the-metrics"
)

// watch samples the cluster for as long as the soak is to last.
func (t *trial) watch(ctx context.Context) (samples []sample, err error) {
	for began := time.Now(); len(samples) < soakSamples && storage.Pause(ctx, time.Until(began.Add(t.soak*time.Duration(len(samples)+1)/soakSamples))); {
		s, err := t.sample(ctx)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(t.progress, "%s: %.0f MiB in gateways, %.0f in Postgres, %.0f goroutines, %.0f connections\n",
			time.Since(began).Round(time.Second), s.memory, s.postgres, s.goroutines, s.connections)
		samples = append(samples, s)
	}
	return samples, nil
}

func (c *cluster) sample(ctx context.Context) (s sample, err error) {
	const mebibyte = 1 << 20
	for _, n := range c.nodes {
		memory, err := harness.Memory(n.cmd.Process.Pid)
		if err != nil {
			return s, fmt.Errorf("measure %s: %w", n.name, err)
		}
		goroutines, err := n.goroutines(ctx)
		if err != nil {
			return s, fmt.Errorf("read the goroutines from %s's /metrics: %w", n.name, err)
		}
		s.memory += memory / mebibyte
		s.goroutines += goroutines
		s.connections += float64(n.wire.connections())
	}
	memory, err := harness.Memory(c.postgres.PID())
	s.postgres = memory / mebibyte
	return s, err
}

var goroutinesLine = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func (n *node) goroutines(ctx context.Context) (float64, error) {
	request, err := n.request(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+metricsToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	match := goroutinesLine.FindSubmatch(metrics)
	if match == nil {
		return 0, fmt.Errorf("%s, with no such line", response.Status)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
