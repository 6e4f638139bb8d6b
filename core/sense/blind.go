package sense

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"deputy/core/gate"
	"deputy/core/notify"
	"deputy/core/say"
	"deputy/core/secret"
	"deputy/core/tool"
	"deputy/storage"
)

// patience is how many looks in a row must find a server away before its owner hears of it.
const patience = 3

// fault is why a source cannot see.
type fault struct {
	// problem is literal text, which may quote a server. remedy is Markdown.
	problem, remedy string
	// passing says that it may mend by itself, and meant that someone stopped the bot on purpose.
	passing, meant bool
}

// diagnose reports false for an error that is the gateway's own, such as the database's.
func (s sensor) diagnose(lang say.Lang, err error) (fault, bool) {
	if errors.Is(err, errNotAdmitted) {
		return fault{problem: lang.F("Its owner is not admitted in its channel, or that channel is not served."), remedy: lang.F("Admit them there, or change the source's `as` or `channel`.")}, true
	}
	if halted, ok := errors.AsType[*gate.Halted](err); ok {
		return fault{problem: halted.Error(), meant: true}, true
	}
	if unseen, ok := errors.AsType[gate.Unseen](err); ok {
		name := s.Resource + "." + s.Watcher.Spec().Action
		f := fault{problem: lang.F("%s is not granted to its owner in this channel.", name), remedy: lang.F("Grant %s here for what the source reads, with no approval needed.", say.Code(name))}
		if unseen.Asks {
			f.problem = lang.F("%s needs approval in this channel, and a source cannot ask.", name)
		}
		return f, true
	}
	credential := cmp.Or(s.host.Setup().Resources[s.Resource].Credential.Secret, s.Credential.Secret)
	renew := lang.F("Check its settings and its credential in the config.")
	if credential != "" {
		renew = lang.F("Check its settings. To give it a new credential, run %s, or %s for an OAuth login.", say.Code("deputy secret set "+credential), say.Code("deputy secret login "+credential))
	}
	if problem, ok := errors.AsType[*secret.Problem](err); ok {
		return fault{problem: problem.Advice, remedy: renew, passing: problem.Cause != nil}, true
	}
	failure, ok := errors.AsType[*tool.Error](err)
	if !ok {
		return fault{}, false
	}
	f := fault{problem: say.Clip(say.Line(failure.Message), 400), remedy: renew, passing: failure.Code == tool.Unavailable}
	if f.passing && s.Type == "files" {
		f.remedy = lang.F("Check that the root of %s is where the config says, and can be read.", say.Code(s.Resource))
	} else if f.passing {
		f.remedy = lang.F("Check that the server of %s is up, and that its address in the config is right.", say.Code(s.Resource))
	}
	return f, true
}

// fail records a look or a delivery that failed, and tells the owner once when the source has gone blind.
func (s sensor) fail(ctx context.Context, cause error) {
	if _, known := s.diagnose("", cause); !known {
		if !errors.Is(cause, storage.ErrFenced) {
			slog.Warn("a source failed and will be tried again", "source", s.Name, "error", cause)
		}
		return
	}
	err := s.try(ctx, func(tx *storage.Tx, o owner, record *storage.SourceRecord) error {
		plain, _ := s.diagnose("", cause)
		if record.Problem, record.Remedy = plain.problem, plain.remedy; plain.meant {
			record.Failures = 0
			return nil
		}
		if record.Failures++; record.BlindAt != nil || plain.passing && record.Failures < patience {
			return nil
		}
		record.BlindAt = new(time.Now())
		tx.AfterCommit(func() { slog.Warn("a source is blind", "source", s.Name, "problem", plain.problem) })
		f, _ := s.diagnose(o.lang, cause)
		return s.tell(tx, o, "blind", o.lang.F("The source %s has gone blind", s.Name),
			say.Text(f.problem)+"\n\n"+o.lang.F("%s I keep trying, and will say when it is back.", f.remedy))
	})
	if err != nil && ctx.Err() == nil {
		slog.Warn("could not record that a source failed", "source", s.Name, "error", err)
	}
}

// recover clears a source's problem, and tells an owner who had heard of it.
func (s sensor) recover(tx *storage.Tx, o owner, record *storage.SourceRecord) error {
	blindAt := record.BlindAt
	if record.Failures, record.Problem, record.Remedy, record.BlindAt = 0, "", "", nil; blindAt == nil {
		return nil
	}
	tx.AfterCommit(func() { slog.Info("a source is back", "source", s.Name) })
	return s.tell(tx, o, "back", o.lang.F("The source %s is back", s.Name), o.lang.F("It was blind for %s.", time.Since(*blindAt).Round(time.Second)))
}

func (s sensor) tell(tx *storage.Tx, o owner, outcome, title, text string) error {
	tx.Audit(storage.Audit{Kind: storage.AuditSource, ChannelID: o.channel, Detail: storage.Detail{Account: s.Account, Outcome: outcome, Note: s.Name}})
	if !o.reachable {
		return nil
	}
	key := rand.Text() // The record, which is locked, sees to it that this happens once.
	return notify.Tell(tx, notify.Notice{
		Key: key, Series: key, Source: s.Name, Kind: "health", Account: s.Account, Channel: o.channel, Direct: o.direct, Title: title, Text: text,
		Why:    o.lang.F("The owner of a source is told when it goes blind and when it is back."),
		Origin: storage.Origin{Outside: "the source " + s.Name, LocalOnly: s.host.Setup().Resources[s.Resource].LocalOnly},
	})
}
