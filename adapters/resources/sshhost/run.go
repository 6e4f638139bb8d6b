package sshhost

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"deputy/core/tool"
)

const (
	maxStdout = 1_000_000
	maxStderr = 64_000
	// maxSoFar bounds each stream of an unfinished command, which has to fit in an error's message.
	maxSoFar = 4000
	// grace is how long a command has to end after each signal.
	grace = time.Second
)

type result struct {
	ExitStatus int    `json:"exit_status"`
	Signal     string `json:"signal,omitempty"`
	Note       string `json:"note,omitempty"`
	Stderr     string `json:"stderr,omitempty"`
	Stdout     string `json:"stdout"`
}

// output keeps the start of a stream and discards the rest, so that a talkative command still runs to its end.
type output struct {
	kept  []byte
	limit int
	mask  tool.Mask
}

func (o *output) Write(data []byte) (int, error) {
	room := o.limit + o.mask.Margin() + 1 - len(o.kept)
	o.kept = append(o.kept, data[:min(room, len(data))]...)
	return len(data), nil
}

// start returns at most about limit bytes as masked text, and whether there was more.
func (o *output) start(limit int) (string, bool) {
	whole := strings.ToValidUTF8(strings.ReplaceAll(o.mask.Part(string(o.kept), 0, limit), "\x00", "\uFFFD"), "\uFFFD")
	text := tool.Fit(whole, 2*limit)
	return text, len(o.kept) > limit || text != whole
}

func (c *connection) run(ctx context.Context, command string, mask tool.Mask) (json.RawMessage, error) {
	keep := context.AfterFunc(ctx, c.close)
	session, err := c.last.NewSession()
	if !keep() || err != nil {
		return nil, unsent("The host opened no session.")
	}
	stdout, stderr := &output{limit: maxStdout, mask: mask}, &output{limit: maxStderr, mask: mask}
	session.Stdout, session.Stderr = stdout, stderr
	ended := make(chan struct{})
	keep = context.AfterFunc(ctx, func() { c.stop(session, ended) })
	err = session.Run(command)
	close(ended)

	var out result
	var exit *ssh.ExitError
	switch inTime := keep(); {
	case !inTime:
		return nil, unfinished("The command did not end in time, and was signalled to stop, but may still be running.", stdout, stderr)
	case err == nil:
	case errors.As(err, &exit):
		out.ExitStatus, out.Signal = exit.ExitStatus(), tool.Fit(exit.Signal(), 20)
	default:
		return nil, unfinished("The host gave no exit status: the connection was lost, or the output passed 64 MiB.", stdout, stderr)
	}
	var cutOut, cutErr bool
	out.Stdout, cutOut = stdout.start(maxStdout)
	out.Stderr, cutErr = stderr.start(maxStderr)
	if cutOut || cutErr {
		out.Note = "The output is cut off. Narrow it with grep, head or tail."
	}
	return tool.Encode(out), nil
}

// stop signals the command, which without a terminal would outlive the connection, and then hangs up.
func (c *connection) stop(session *ssh.Session, ended <-chan struct{}) {
	defer time.AfterFunc(2*grace, c.close).Stop()
	_ = session.Signal(ssh.SIGTERM) // If it cannot be sent, hanging up is all that is left.
	select {
	case <-ended:
	case <-time.After(grace):
		_ = session.Signal(ssh.SIGKILL)
		<-ended
	}
}

// unfinished is the outcome of a command that may have done all, part or none of its work.
func unfinished(why string, stdout, stderr *output) error {
	message := why + " It may or may not have taken effect: check before repeating a change."
	for i, stream := range []*output{stderr, stdout} {
		if text, cut := stream.start(maxSoFar); text != "" {
			message += "\n" + []string{"stderr", "stdout"}[i] + " so far:\n" + text
			if cut {
				message += "\n[cut off]"
			}
		}
	}
	return &tool.Error{Code: tool.Unknown, Message: message}
}
