package chattest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"deputy/core/chat"
)

// Sent is one version of something that the bot wrote, as people see it.
type Sent struct {
	// ID is shared by a message and its edits.
	ID      string
	Edit    bool
	At      time.Time
	Place   chat.Place
	ReplyTo string
	// Text is what a reader sees once the platform has applied the markup; Raw is what came over the wire.
	Text, Raw string
	Buttons   []chat.Button
	File      *chat.File
	// Pinged lists who the platform would notify: user ids, group ids or "everyone".
	Pinged []string
	// Unfurled is set when the platform would preview a link.
	Unfurled bool
	// Draft marks a version that the platform streams in its own way, and Deleted the end of a message.
	Draft, Deleted bool
	// Working marks no message but a sign of work: typing, or a reaction that is added.
	Working bool
	// PrivateTo is the id of the only user who sees it, if it is private.
	PrivateTo string
}

// Log records what a bot writes. The zero Log is ready, and safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	sent    []Sent
	grown   chan struct{}
	watcher func(Sent)
}

// Add records a message or an edit.
func (l *Log) Add(sent Sent) {
	sent.At = time.Now()
	l.mu.Lock()
	l.sent = append(l.sent, sent)
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
	watcher := l.watcher
	l.mu.Unlock()
	if watcher != nil {
		watcher(sent)
	}
}

// Watch has each later entry passed to watcher, which must neither block nor call the server.
func (l *Log) Watch(watcher func(Sent)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watcher = watcher
}

// All returns every entry so far, oldest first.
func (l *Log) All() []Sent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sent)
}

// Wait returns the first entry, past or future, that matches.
func (l *Log) Wait(ctx context.Context, match func(Sent) bool) (Sent, error) {
	for seen := 0; ; {
		l.mu.Lock()
		fresh := l.sent[seen:]
		if l.grown == nil {
			l.grown = make(chan struct{})
		}
		grown := l.grown
		l.mu.Unlock()
		if i := slices.IndexFunc(fresh, match); i >= 0 {
			return fresh[i], nil
		}
		seen += len(fresh)
		select {
		case <-grown:
		case <-ctx.Done():
			return Sent{}, fmt.Errorf("none of %d messages matched: %w", seen, ctx.Err())
		}
	}
}
