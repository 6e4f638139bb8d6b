package private

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	anyMajor      = 0
	oldestMajor   = 15
	downloadMajor = 18
)

var pinned = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// layouts are where package managers put Postgres without adding it to PATH.
var layouts = []string{
	"${CONDA_PREFIX}/bin",
	"${CONDA_PREFIX}/Library/bin",
	"/usr/lib/postgresql/*/bin",     // Debian, Ubuntu
	"/usr/pgsql-*/bin",              // RHEL, Fedora
	"/usr/lib/postgresql[0-9]*/bin", // SUSE
	"/usr/libexec/postgresql*",      // Alpine
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/opt/conda/bin",
	"${ProgramFiles}/PostgreSQL/*/bin",
}

// source says where binaries may come from.
type source struct {
	installed func() []string // folders to look in, best first
	download  embedded.DownloadProvider
}

func defaultSource() source {
	return source{installedDirs, embedded.DownloadProvider{Client: &http.Client{Timeout: 15 * time.Minute}}}
}

// installedDirs lists PATH, then each of the layouts with its newest version first.
func installedDirs() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, layout := range layouts {
		matches, _ := filepath.Glob(os.ExpandEnv(layout)) // A malformed pattern matches nothing.
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

// installation is a folder with working Postgres programs.
type installation struct {
	bin   string
	major int
}

func (i installation) program(name string) string { return filepath.Join(i.bin, name) }

// installation finds binaries that fit the data, and remembers them for the
// next start, when PATH may differ.
func (s *Server) installation(ctx context.Context) (installation, error) {
	major, err := s.home.major()
	if err != nil {
		return installation{}, err
	}
	note := s.home.path("binaries")
	last, _ := os.ReadFile(note) // Only a hint.
	install, passedOver := s.account.pick(ctx, major, append([]string{string(last)}, s.source.installed()...))
	if passedOver != nil {
		if ctx.Err() != nil {
			return installation{}, ctx.Err()
		}
		if install, err = s.download(ctx, major); err != nil {
			return installation{}, fmt.Errorf("%s\n%w\n%w", s.home.waysOut(major), passedOver, err)
		}
	}
	return install, os.WriteFile(note, []byte(install.bin), 0o600)
}

func (h home) waysOut(major int) string {
	if major == anyMajor {
		return fmt.Sprintf("Postgres %d or newer is needed. Install it (apt install postgresql, dnf install postgresql-server, "+
			"brew install postgresql@%d or conda install postgresql), allow the download (HTTPS_PROXY is honoured), "+
			"or set DATABASE_URL to a server of your own.", oldestMajor, downloadMajor)
	}
	return fmt.Sprintf("the data in %s can only be opened by Postgres %[2]d. Install that version (apt install postgresql-%[2]d, "+
		"dnf install postgresql%[2]d-server, brew install postgresql@%[2]d or conda install postgresql=%[2]d); "+
		"it can stay beside any other.", h.data(), major)
}

// pick returns the first of dirs that holds the wanted version. Its error says
// why each Postgres that it saw would not do.
func (a account) pick(ctx context.Context, major int, dirs []string) (installation, error) {
	reasons := errors.New("found no Postgres that fits")
	seen := map[string]bool{}
	for _, dir := range dirs {
		program, err := exec.LookPath(filepath.Join(dir, "postgres"))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		if program, err = filepath.EvalSymlinks(program); err != nil || seen[program] {
			continue
		}
		seen[program] = true
		install, err := a.inspect(ctx, filepath.Dir(program))
		if err == nil {
			if install.major == major || major == anyMajor && install.major >= oldestMajor {
				return install, nil
			}
			err = fmt.Errorf("it is version %d", install.major)
		}
		reasons = fmt.Errorf("%w\n  %s: %w", reasons, program, err)
	}
	return installation{}, reasons
}

// inspect runs the server program in bin, to learn its version and that the
// account can run it.
func (a account) inspect(ctx context.Context, bin string) (installation, error) {
	install := installation{bin: bin}
	if _, err := exec.LookPath(install.program("initdb")); err != nil {
		return install, err
	}
	version, err := output(ctx, a.command(ctx, install.program("postgres"), "--version"))
	if err != nil {
		return install, fmt.Errorf("%s cannot run it: %w", a, err)
	}
	if _, err := fmt.Sscanf(version, "postgres (PostgreSQL) %d", &install.major); err != nil {
		return install, fmt.Errorf("it gives its version as %.80q", version)
	}
	return install, nil
}

// download fetches a build whose checksum is pinned, unless it is in the cache.
func (s *Server) download(ctx context.Context, major int) (_ installation, err error) {
	if major == anyMajor {
		major = downloadMajor
	}
	version, ok := pinned[major]
	if !ok {
		return installation{}, fmt.Errorf("there is no download of Postgres %d", major)
	}
	provider := s.source.download
	if provider.CacheDir == "" {
		if provider.CacheDir, err = s.account.cacheDir(); err != nil {
			return installation{}, err
		}
	}
	slog.InfoContext(ctx, "no fitting Postgres is installed: downloading one", "version", version, "to", provider.CacheDir)
	got, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return installation{}, fmt.Errorf("download Postgres %s: %w", version, err)
	}
	// The lease only guards against pruning, and nothing prunes this cache.
	if err := errors.Join(got.Release(), s.account.share(provider.CacheDir)); err != nil {
		return installation{}, err
	}
	return s.account.pick(ctx, major, []string{filepath.Join(got.Dir, "bin")})
}
