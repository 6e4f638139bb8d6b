package remote

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"deputy/core/host"
	"deputy/core/tool"
	"deputy/storage"
)

const (
	// followEvery is how soon a node learns what the command line or another node has recorded.
	followEvery = 2 * time.Second
	// surveyEvery is for servers that change their tools without saying so.
	surveyEvery                 = 15 * time.Minute
	surveyLimit                 = 3 * time.Minute
	shortestPause, longestPause = time.Second, 5 * time.Minute
)

// Tend keeps each remote resource connected and its tools current, each on its own. It returns when ctx ends.
func Tend(ctx context.Context, h *host.Host) {
	h.WithEachSetup(ctx, func(ctx context.Context) {
		var work sync.WaitGroup
		remotes, f := h.Setup().Tools.Remotes(), &follower{host: h}
		for name, remote := range remotes {
			work.Go(func() { f.watch(ctx, name, remote) })
		}
		if len(remotes) > 0 {
			f.follow(ctx)
		}
		work.Wait()
	})
}

// follower keeps a host's tools in step with the record.
type follower struct {
	host *host.Host
	mu   sync.Mutex
	// loaded is the revision that is in force.
	loaded int64
}

func (f *follower) refresh(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	revision, err := storage.Get(ctx, f.host.Store, (*storage.Tx).RemoteToolsRevision)
	if err != nil || revision == f.loaded {
		return err
	}
	if err = Load(ctx, f.host); err == nil {
		f.loaded = revision
	}
	return err
}

func (f *follower) follow(ctx context.Context) {
	for more := true; more; more = storage.Beat(ctx, followEvery) {
		if err := f.refresh(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("could not load the tools of remote resources", "error", err)
		}
	}
}

// watch surveys one resource at the start, and again when it may have changed or the last try failed.
func (f *follower) watch(ctx context.Context, name string, remote tool.Remote) {
	var complaint string
	for pause, announced := shortestPause, false; ctx.Err() == nil; {
		limited, cancel := context.WithTimeout(ctx, surveyLimit)
		tools, err := Survey(limited, f.host, name)
		cancel()
		if err == nil {
			err = f.refresh(ctx)
		}
		if err == nil {
			if !announced {
				slog.Info("a resource's server is connected", "resource", name, "tools", len(tools.Offered), "withheld", len(Withheld(tools)))
				for _, pattern := range unmatched(f.host, name, tools) {
					slog.Warn("a grant names a tool that the server does not have, so it neither permits nor denies anything", "resource", name, "tool", pattern)
				}
			}
			announced, err = true, tell(ctx, f.host, name, tools)
		}
		if err == nil {
			complaint, pause = "", shortestPause
			storage.Pause(ctx, shortestPause) // A server cannot keep the gateway listing.
			select {
			case <-ctx.Done():
			case <-remote.Changed():
			case <-time.After(surveyEvery):
			}
			continue
		}
		if err.Error() != complaint && ctx.Err() == nil {
			slog.Warn("could not bring a resource's tools up to date, and will try again", "resource", name, "error", err)
		}
		storage.Pause(ctx, pause)
		complaint, pause, announced = err.Error(), min(2*pause, longestPause), false
	}
}
