package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"deputy/cmd/internal/config"
)

type env map[string]string

func (e env) lookup(name string) (string, bool) {
	content, ok := e[name]
	return content, ok
}

// source writes text to deputy.yaml in a new folder, beside a data directory that does not exist yet.
func source(t *testing.T, text string, variables env) config.Source {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "deputy.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Source{Path: path, DataDir: filepath.Join(dir, "state", "data"), Getenv: variables.lookup}
}

func load(t *testing.T, from config.Source) *config.Config {
	t.Helper()
	c, err := config.Load(from)
	must(t, err)
	return c
}

func faultsOf(t *testing.T, from config.Source) config.Faults {
	t.Helper()
	c, err := config.Load(from)
	faults, ok := errors.AsType[config.Faults](err)
	if !ok || c != nil {
		t.Fatalf("got the error %v, want faults and no config", err)
	}
	return faults
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
