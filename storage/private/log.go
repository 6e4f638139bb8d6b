package private

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
)

const maxLogBytes = 1 << 20

func (h home) log() string { return h.path("postgres.log") }

// keepLogShort trims the log now and every minute until ctx ends.
func (h home) keepLogShort(ctx context.Context) {
	for {
		if err := h.trimLog(); err != nil {
			slog.Warn("cannot trim the log of the private Postgres", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
	}
}

// trimLog moves the end of a full log to postgres.log.1. Postgres keeps the
// file open for appending, so it is emptied in place.
func (h home) trimLog() error {
	if info, err := os.Stat(h.log()); err != nil || info.Size() <= maxLogBytes {
		return nil //nolint:nilerr // A missing log is short.
	}
	end, err := readEnd(h.log(), maxLogBytes)
	if err != nil {
		return err
	}
	if err := os.Truncate(h.log(), 0); err != nil {
		return err
	}
	return os.WriteFile(h.log()+".1", end, 0o600)
}

// logTail quotes the last lines of the log, for an error message.
func (h home) logTail() string {
	end, err := readEnd(h.log(), 4096)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(end)), "\n")
	return h.log() + " ends:\n" + strings.Join(lines[max(0, len(lines)-6):], "\n")
}

func readEnd(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
}
