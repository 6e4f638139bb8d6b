package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"time"

	"deputy/adapters/chattest"
	"deputy/cmd/internal/harness"
	"deputy/core/chat"
	"deputy/policy"
)

var (
	chatCommands = []string{"/help", "/status", "/tools", "/model", "/whoami", "/usage", "/remember The boiler is serviced in May", "/memory", "/recall boiler",
		"/run files.list", "/why", "/approvals", "/tasks", "/schedules", "/notices", "/grant", "/pair", "/stop", "/new"}
	commandLines = []string{"version", "check", "status", "usage", "grants", "approvals", "tasks", "schedules", "notices", "sources", "events", "enable",
		"identity show", "peer list", "audit", "audit verify", "trace 1", "tools --channel HERE", "explain --channel HERE files.list",
		"memory list --person ana"}
	consolePages = []string{"", "approvals", "runs", "runs/1", "bots", "permissions", "memory", "schedules", "audit", "chat"}
)

const token = "a-token-for-the-hook-and-the-metrics"

func bearer() http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// tour gathers what there is to do through each way in to one gateway.
type tour struct {
	*talk
	size    sizes
	channel chat.Address
	client  http.Client
	base    string
	stages  []stage
}

// newTour starts a gateway, and lists what an admin can do there in chat, on the command line and in the console, and what peers and webhooks can.
func newTour(ctx context.Context, r *rig, size sizes) (*tour, error) {
	t := &tour{talk: r.open(1, 16)[0], size: size}
	t.unaudited, t.channel = true, chat.Connection(r.platform.Platform()).Address(t.place.Channel)
	r.settings = fmt.Sprintf(`listen: 127.0.0.1:0
people: {ana: {accounts: [%q], admin: true}}
capabilities: {ask: {channel: %[2]q, as: ana}}
sources: {ci: {type: webhook, credential: "${HOOK}", channel: %[2]q, as: ana}}`, r.platform.Platform().Account(t.user.ID), t.channel)
	r.env = []string{"HOOK=" + token, "DEPUTY_METRICS_TOKEN=" + token}
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	t.inChat(ctx)
	t.onCommandLine()
	return t, errors.Join(t.inConsole(ctx), t.fromOutside(ctx))
}

func (t *tour) add(rounds int, feats ...feat) { t.stages = append(t.stages, stage{rounds, feats}) }

// prose is about so many bytes of words that never repeat.
func prose(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(strings.ToLower(rand.Text()[:3+text.Len()%7]) + " ")
	}
	return text.String()
}

func (t *tour) inChat(ctx context.Context) {
	// Each speech is followed by a plain message, untimed, whose answer shows that nothing more of the first is coming.
	speak := func(name string, speech chattest.Speech) feat {
		speech.From, speech.Place = t.user, t.place
		return feat{name, func() (time.Duration, error) {
			began := time.Now()
			t.rig.platform.Say(speech)
			first, err := await(ctx, t.rig, "an answer", t.inbox)
			if err != nil {
				return 0, err
			}
			t.ask()
			return first.At.Sub(began), t.until(ctx, t.owed[len(t.owed)-1])
		}}
	}
	var feats []feat
	for _, command := range chatCommands {
		feats = append(feats, speak(strings.Fields(command)[0], chattest.Speech{Text: command, Command: true}))
	}
	t.add(t.size.tries, append(feats, speak("A message of 1,900 bytes", chattest.Speech{Text: prose(1900)}))...)
	file := chat.File{Name: "notes.txt", Data: []byte(prose(1 << 20))}
	t.add(t.size.slowTries, speak("A text file of 1 MiB", chattest.Speech{Text: "Read this", Files: []chat.File{file}}))
}

func (t *tour) onCommandLine() {
	var feats []feat
	for _, line := range commandLines {
		feats = append(feats, whole("deputy "+line, func() error {
			_, err := t.run(strings.Fields(strings.ReplaceAll(line, "HERE", string(t.channel)))...)
			return err
		}))
	}
	t.add(t.size.slowTries, feats...)
}

// until passes over what the chat gets before a text.
func (t *tour) until(ctx context.Context, text string) error {
	for {
		if sent, err := await(ctx, t.rig, text, t.inbox); err != nil || strings.Contains(sent.Text, text) {
			return err
		}
	}
}

func (t *tour) run(args ...string) (string, error) {
	cmd := harness.Command(t.rig.binary, t.rig.dir, args...)
	cmd.Env = append(cmd.Env, t.rig.env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

// call makes a request of the gateway's port, which must succeed.
func (t *tour) call(ctx context.Context, method, path string, body []byte, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, t.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := t.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %.200s", path, response.Status, answer)
	}
	return answer, err
}

func (t *tour) inConsole(ctx context.Context) error {
	printed, err := t.run("console", "--as", "ana")
	if err != nil {
		return err
	}
	link := regexp.MustCompile(`(http://[^/\s]+)/console/signin#(\S+)`).FindStringSubmatch(printed)
	if link == nil {
		return fmt.Errorf("no link to the console in %q", printed)
	}
	t.base = link[1]
	t.client.Jar, _ = cookiejar.New(nil) // It never fails.
	form := url.Values{"link": {link[2]}}.Encode()
	if _, err := t.call(ctx, http.MethodPost, "/console/signin", []byte(form), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}); err != nil {
		return err
	}
	get := func(path, holding string, header http.Header) feat {
		return whole("GET "+path, func() error {
			page, err := t.call(ctx, http.MethodGet, path, nil, header)
			if err == nil && !bytes.Contains(page, []byte(holding)) {
				err = fmt.Errorf("the page lacks %q", holding)
			}
			return err
		})
	}
	var feats []feat
	for _, page := range consolePages {
		feats = append(feats, get("/console/"+page, "Sign out", http.Header{}))
	}
	t.add(t.size.tries, append(feats, get("/metrics", "deputy_", bearer()), get("/readyz", "", http.Header{}))...)
	return nil
}

func (t *tour) fromOutside(ctx context.Context) error {
	public, key, _ := ed25519.GenerateKey(nil) // It never fails.
	sender := policy.PeerIDOf("", public)
	if _, err := t.run("peer", "add", "outsider", string(sender), "--capability", "ask"); err != nil {
		return err
	}
	recipient, err := t.run("peer", "id")
	if err != nil {
		return err
	}
	var requests, hooks []feat
	for _, size := range []int{100, 12_000} {
		text := prose(size)
		requests = append(requests, whole(fmt.Sprintf("A peer's request of %d bytes, until its answer is in the chat", size), func() error {
			mark := marker(t.number, len(t.owed))
			t.owed = append(t.owed, mark)
			sealed, err := policy.Envelope{Sender: sender, Recipient: policy.PeerID(strings.TrimSpace(recipient)), IssuedAt: time.Now(), Nonce: rand.Text(),
				Capability: "ask", Content: fmt.Appendf(nil, `{"text":"%s %s %[1]s"}`, mark, text)}.Seal(key)
			if err == nil {
				_, err = t.call(ctx, http.MethodPost, "/peers", sealed, http.Header{})
			}
			if err != nil {
				return err
			}
			return t.until(ctx, mark)
		}))
	}
	for _, size := range []int{100, 200_000} {
		text := prose(size)
		hooks = append(hooks, whole(fmt.Sprintf("A webhook of %d bytes, until it is acknowledged", size), func() error {
			body := fmt.Appendf(nil, `{"title":%q,"log":%q}`, prose(40), text)
			_, err := t.call(ctx, http.MethodPost, "/sources/ci", body, bearer())
			return err
		}))
	}
	t.add(t.size.tries, requests...)
	t.add(t.size.tries, hooks...) // Last, since what they start goes on after they are acknowledged.
	return nil
}
