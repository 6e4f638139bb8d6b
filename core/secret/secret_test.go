package secret_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"deputy/core/host"
	"deputy/core/secret"
	"deputy/core/secret/oauthtest"
	"deputy/core/tool"
	"deputy/storage"
	"deputy/storage/keys"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

type env map[string]string

func node(t *testing.T, url, dir string, e env) secret.Vault {
	store, err := storage.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	store.UseKeys(dir, func(name string) string { return e[name] })
	return secret.Vault{Store: store}
}

func lend(t *testing.T, v secret.Vault, name string) (secret.Loan, error) {
	return secret.Lend(t.Context(), v.Store, host.Credential{Secret: name}, nil, storage.Audit{Kind: storage.AuditSecret})
}

func holds(t *testing.T, v secret.Vault, name, want string) {
	t.Helper()
	if loan, err := lend(t, v, name); err != nil || loan.Credential != want {
		t.Errorf("%s is %q, %v; want %q", name, loan.Credential, err, want)
	}
}

func execute(t *testing.T, url, statement string) {
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	check(t, err)
}

func keyFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	return files
}

func TestNodesThatStartTogetherAgreeOnTheKeys(t *testing.T) {
	t.Parallel()
	url, dir := pgtest.URL(t), filepath.Join(t.TempDir(), "keys")
	nodes := []secret.Vault{node(t, url, dir, nil), node(t, url, dir, nil), node(t, url, dir, nil)}
	seen := make([]string, len(nodes))
	var all sync.WaitGroup
	for i, v := range nodes {
		all.Go(func() {
			lines, err := v.Keys(t.Context())
			derived, deriveErr := v.Store.Keys().Derive(t.Context(), "bot")
			seen[i] = fmt.Sprintf("%v %x %v %v", lines, derived, err, deriveErr)
		})
	}
	all.Wait()
	if seen[0] != seen[1] || seen[0] != seen[2] || !strings.HasSuffix(seen[0], "<nil> <nil>") || len(keyFiles(dir)) != 2 {
		t.Fatal(seen, keyFiles(dir))
	}
	for path, want := range map[string]os.FileMode{dir: 0o700, keyFiles(dir)[0]: 0o600, keyFiles(dir)[1]: 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v %v", path, info, err)
		}
	}
}

func TestAMissingOrWrongKeyIsNeverReplaced(t *testing.T) {
	t.Parallel()
	url, ctx := pgtest.URL(t), t.Context()
	first := node(t, url, t.TempDir(), nil)
	check(t, first.Set(ctx, "a", "value-of-a"))
	lines, err := first.Keys(ctx)
	check(t, err)
	other := strings.Repeat("A", 43) + "="
	for _, e := range []env{nil, {"DEPUTY_MASTER_KEY": other, "DEPUTY_ROOT_KEY": other}, {"DEPUTY_MASTER_KEY": "short", "DEPUTY_ROOT_KEY": "short"}} {
		dir := t.TempDir()
		v := node(t, url, dir, e)
		_, rootErr := v.Store.Keys().Root(ctx)
		_, rotateErr := v.RotateKey(ctx)
		for _, err := range []error{rootErr, rotateErr, v.Set(ctx, "a", "other")} {
			if !errors.Is(err, keys.ErrMissing) || len(keyFiles(dir)) > 0 {
				t.Errorf("with %v: %v, %v", e, err, keyFiles(dir))
			}
		}
		_, err := lend(t, v, "a")
		refused(t, err, "master key is missing or wrong")
		holds(t, v, "", "")
		_, err = v.Store.Keys().RootPublic(ctx)
		check(t, err)
	}
	_, old, _ := strings.Cut(lines[1], "=")
	single := node(t, url, t.TempDir(), env{"DEPUTY_MASTER_KEY": old})
	holds(t, single, "a", "value-of-a")
	_, err = single.RotateKey(ctx)
	refused(t, err, "OLD,NEW")
	_, err = node(t, url, t.TempDir(), env{"DEPUTY_MASTER_KEY": old + "," + other}).RotateKey(ctx)
	check(t, err)
	holds(t, node(t, url, t.TempDir(), env{"DEPUTY_MASTER_KEY": other}), "a", "value-of-a")
}

func TestRotationLosesNothing(t *testing.T) {
	t.Parallel()
	url, dir, ctx := pgtest.URL(t), t.TempDir(), t.Context()
	a, b := node(t, url, dir, nil), node(t, url, dir, nil)
	team, err := a.Store.Workspace(ctx, "team")
	check(t, err)
	check(t, secret.Vault{Store: team}.Set(ctx, "s0", "the team's"))
	var rotating sync.WaitGroup
	rotating.Go(func() {
		for range 10 {
			if _, err := a.RotateKey(ctx); err != nil {
				t.Error(err)
			}
		}
	})
	for i := range 20 {
		check(t, b.Set(ctx, fmt.Sprint("s", i), fmt.Sprint(i)))
		holds(t, b, "s0", "0")
	}
	rotating.Wait()
	if len(keyFiles(dir)) != 1 {
		t.Error("old keys remain:", keyFiles(dir))
	}
	execute(t, url, `ALTER TABLE audit ADD CONSTRAINT broken CHECK (false) NOT VALID`)
	_, err = a.RotateKey(ctx)
	refused(t, err, "broken")
	_, err = lend(t, a, "s0")
	refused(t, err, "broken")
	execute(t, url, `ALTER TABLE audit DROP CONSTRAINT broken`)
	restarted := node(t, url, dir, nil)
	for i := range 20 {
		holds(t, restarted, fmt.Sprint("s", i), fmt.Sprint(i))
	}
	holds(t, secret.Vault{Store: team}, "s0", "the team's")

	execute(t, url, `UPDATE secrets SET name = 'renamed' WHERE name = 's1'`)
	execute(t, url, `UPDATE secrets SET workspace_id = (SELECT id FROM workspaces WHERE name = 'team') WHERE name = 's2'`)
	_, err = lend(t, a, "renamed")
	refused(t, err, "cannot be read")
	_, err = lend(t, secret.Vault{Store: team}, "s2")
	refused(t, err, "cannot be read")
}

// person agrees in a browser, and pastes what edit makes of the address.
type person struct{ edit *strings.Replacer }

func (person) EnterCode(string, string) {}

func (p person) Visit(_ context.Context, address string) (string, error) {
	next, err := oauthtest.Browse(address)
	if p.edit != nil {
		next = p.edit.Replace(next)
	}
	return next + "\n", err
}

func provider(t *testing.T) (*oauthtest.Server, secret.Client) {
	s := oauthtest.NewServer()
	t.Cleanup(s.Close)
	return s, secret.Client{
		ID: oauthtest.ClientID, Secret: oauthtest.ClientSecret, Scopes: strings.Fields(oauthtest.Scope),
		AuthURL: s.URL + "/authorize", TokenURL: s.URL + "/token", RedirectURL: oauthtest.RedirectURL,
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	server, client := provider(t)
	v := node(t, pgtest.URL(t), t.TempDir(), nil)
	login := func(c secret.Client, edits ...string) error {
		_, err := v.Login(t.Context(), "crm", c, nil, person{strings.NewReplacer(edits...)})
		return err
	}
	device, basic, wrong, plain := client, client, client, client
	device.DeviceURL, basic.Basic, wrong.Secret, plain.TokenURL = server.URL+"/device", true, "mistyped", "http://provider.invalid/token"
	for _, c := range []secret.Client{client, device, basic} {
		check(t, login(c))
		access, _, _ := server.State()
		holds(t, v, "crm", access)
	}
	refused(t, login(client, "state=", "state=x"), "not the address")
	refused(t, login(client, "code=", "error=access_denied&x="), "access_denied")
	refused(t, login(wrong), `"invalid_client" "not `+tool.Masked)
	refused(t, plain.Check(), "https://")
}

func TestALoginRefreshesOnceAcrossNodes(t *testing.T) {
	t.Parallel()
	server, client := provider(t)
	url, dir := pgtest.URL(t), t.TempDir()
	nodes := []secret.Vault{node(t, url, dir, nil), node(t, url, dir, nil)}
	server.SetLife(-1)
	_, err := nodes[0].Login(t.Context(), "crm", client, nil, person{})
	check(t, err)

	server.SetDown(true)
	_, err = lend(t, nodes[0], "crm")
	refused(t, err, "could not be renewed")
	_, issued, _ := server.State()
	problem, _ := errors.AsType[*secret.Problem](err)
	if cause := problem.Cause.Error(); !strings.Contains(cause, "503") || strings.Contains(cause, issued[1]) || strings.Contains(cause, client.Secret) {
		t.Error(cause)
	}
	server.SetDown(false)
	_, err = lend(t, nodes[0], "crm") // From here on, only the rotated refresh token works.
	check(t, err)

	server.SetLife(3600)
	execute(t, url, `UPDATE secrets SET claimed_until = now() + '300 ms'`) // A node died while it held the claim.
	loans := make([]secret.Loan, 20)
	var calls sync.WaitGroup
	for i := range loans {
		calls.Go(func() { loans[i], _ = lend(t, nodes[i%2], "crm") })
	}
	calls.Wait()
	access, issued, refreshes := server.State()
	for _, loan := range loans {
		if refreshes != 2 || access == "" || loan.Credential != access || loan.Mask.Text(issued[len(issued)-1]) != tool.Masked {
			t.Fatalf("after %d refreshes a call got %q, want %q", refreshes, loan.Credential, access)
		}
	}

	server.SetLife(-1)
	_, err = nodes[0].Login(t.Context(), "crm", client, nil, person{})
	check(t, err)
	server.Revoke()
	for _, v := range nodes {
		_, err = lend(t, v, "crm")
		refused(t, err, "`deputy secret login crm` again")
	}
	if _, _, refreshes := server.State(); refreshes != 3 {
		t.Errorf("a dead grant was tried %d times", refreshes-2)
	}
}
