package private

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestSecretsStayWithTheGateway(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	startGateway(t, dir, "OPENAI_API_KEY=hunter2", "LC_ALL=en_US.ISO-8859-1").postmaster(t)
	s := mustOpen(t, dir)
	wantValue(t, s, "SHOW server_encoding", "UTF8")
	run(t, s, "CREATE TABLE env (line text); COPY env FROM PROGRAM 'env'")
	wantValue(t, s, "SELECT string_agg(split_part(line, '=', 1), ' ') FROM env WHERE line ~ 'hunter2|^PATH='", "PATH")

	_, err := pgx.Connect(t.Context(), strings.Replace(s.URL(), s.password, "wrong", 1))
	wantError(t, err, "password authentication failed")
	for path, want := range map[string]os.FileMode{string(s.home): 0o700, s.home.path("password"): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

// asNobody prepares an ordinary process of the account that root borrows.
func asNobody(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	a, err := serverAccount()
	check(t, err)
	if !a.borrowed {
		t.Skip("only root can run as another user")
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.uid)}}
	return cmd
}

func TestOtherProcessesOfNobodyAreShutOut(t *testing.T) {
	t.Parallel()
	asNobody(t, "true")
	dir := filepath.Join(publicDir(t), strings.Repeat("long", 30))
	check(t, os.MkdirAll(filepath.Join(dir, "postgres"), 0o755))
	s := mustOpen(t, dir)
	for _, path := range []string{
		s.home.path("password"),
		filepath.Join(s.home.data(), socketName),
		filepath.Join(s.socket.dir, socketName),
		fmt.Sprintf("/proc/%d/cwd/PG_VERSION", s.PID()),
		fmt.Sprintf("/proc/%d/fd/3/PG_VERSION", s.PID()),
	} {
		if out, _ := asNobody(t, "ls", path).CombinedOutput(); !strings.Contains(string(out), "Permission denied") {
			t.Errorf("ls %s: %s", path, out)
		}
	}
}

// Under root, the other tests only cover the borrowed account.
func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	dir := publicDir(t)
	cmd := asNobody(t, filepath.Join(dir, "tests"), "-test.run=^Test(AwkwardFolders|EnsureRestarts|Secrets)")
	check(t, exec.Command("install", "-m", "755", os.Args[0], cmd.Path).Run())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}

	theirs := filepath.Join(dir, "postgres")
	check(t, os.Mkdir(theirs, 0o700))
	check(t, os.Chown(theirs, 1234, 1234))
	_, err := open(t.Context(), dir, installedOnly())
	wantError(t, err, "belongs to user 1234")
}

func TestBinariesThatNobodyCannotReach(t *testing.T) {
	asNobody(t, "true")
	closed := claimsVersion(t, "17.1")
	check(t, os.Chmod(closed, 0o700))
	_, err := open(t.Context(), t.TempDir(), mirrored(t, http.NotFound, closed))
	wantError(t, err, closed, "the account nobody", "permission denied")
}
