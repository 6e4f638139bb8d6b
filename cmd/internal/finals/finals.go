// Package finals reads a fake platform's log without the progress in it, for tests and the benchmark.
package finals

import (
	"strings"
	"sync"

	"deputy/adapters/chattest"
	"deputy/core/send"
)

// IsDraft reports whether an entry is a version of an answer that is not finished.
func IsDraft(sent chattest.Sent) bool { return sent.Draft || strings.Contains(sent.Text, send.Caret) }

// Filter is given a log's entries in order. The zero Filter is ready, and safe for concurrent use.
type Filter struct{ drafts sync.Map }

// Pass reports false for progress. The edit that finishes a draft comes back as a new message.
func (f *Filter) Pass(sent chattest.Sent) (chattest.Sent, bool) {
	key := [2]string{sent.Place.Channel, sent.ID}
	if sent.Working || sent.Deleted {
		return sent, false
	}
	if IsDraft(sent) {
		f.drafts.Store(key, true)
		return sent, false
	}
	if _, drafted := f.drafts.LoadAndDelete(key); drafted {
		sent.Edit = false
	}
	return sent, true
}

// Of returns all of a log that passes.
func Of(log *chattest.Log) (passed []chattest.Sent) {
	var filter Filter
	for _, sent := range log.All() {
		if sent, ok := filter.Pass(sent); ok {
			passed = append(passed, sent)
		}
	}
	return passed
}
