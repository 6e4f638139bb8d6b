package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

const (
	diagnosis = "Replica **db-7** fell 40 s behind after the 09:10 deploy, and checkout reads from it."
	evidence  = "\n\n| Replica | Lag | p95 |\n|---|--:|--:|\n| db-6 | 0.2 s | 180 ms |\n| db-7 | 40 s | 2.4 s |\n\n" +
		"- [x] Found the slow query in `orders_by_user`\n- [ ] Tell [issue 4182](https://tickets.example.com/issues/4182)"
)

// TestWebChatInChromium also writes screenshots, into the folder that DEPUTY_SCREENSHOTS names.
func TestWebChatInChromium(t *testing.T) {
	program, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium on the PATH, and no -short")
	}
	t.Parallel()
	release := make(chan struct{})
	r := newRig(t, chat.Slack, func(_ context.Context, r openaitest.Request) openaitest.Reply {
		switch asked := r.LastUser(); {
		case r.Messages[len(r.Messages)-1].Role == "tool":
			return openaitest.Reply{Text: "Done. The comment is on issue 4182."}
		case strings.Contains(asked, "checkout slow"):
			return openaitest.Reply{Text: diagnosis, Hold: release, Rest: evidence}
		case strings.Contains(asked, "Note that"):
			return openaitest.Reply{Calls: []openaitest.Call{{Name: "tickets_post", Arguments: `{"path":"/issues/4182/comments","body":"db-7 lags by 40 s since 09:10."}`}}}
		case strings.Contains(lastLine(r), "roll back"):
			return openaitest.Reply{Text: "Not yet. Moving checkout's reads to **db-6** is quicker, and can be undone."}
		case strings.Contains(asked, "lag=40"):
			return openaitest.Reply{Text: "The log agrees:\n\n```\n09:12 db-7 lag=40\n```"}
		}
		return openaitest.Reply{Text: markup + " ![x](https://example.invalid/x.png) [y](javascript:alert(1)) the end"}
	})
	var posts atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer api.Close()
	r.configure(`resources:
  tickets: {type: http, base_url: %q, trusted: true}
bots:
  ops: {holder: ana, grants: [tickets.*]}
  analyst: {holder: ana}
channels:
  "web:*": {bot: ops, grants: [tickets.*]}
  "web:#incidents": {bot: ops, members: [ana, ben]}
`, api.URL)
	r.start()

	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	ctx, kill := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("blink-settings", "primaryPointerType=4,primaryHoverType=2"))...)
	defer kill()
	ctx, _ = chromedp.NewContext(ctx)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800))) // The browser lives as long as the first step's context.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must(err)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for i, step := range steps {
			if err := chromedp.Do(limited, step); err != nil {
				page, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
				t.Fatalf("step %d: %v\n%s", i, err, page)
			}
		}
	}
	check := func(script, want string) {
		t.Helper()
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))
		if must(err); got != want {
			t.Errorf("%s is %q, want %q", script, got, want)
		}
	}
	visible := func(selector string) chromedp.Action[chromedp.Void] {
		return chromedp.WaitVisible(chromedp.CSS(selector))
	}
	// answer is the nth line once it is complete, and the box is free again.
	answer := func(n int) chromedp.Action[chromedp.Void] {
		return visible(fmt.Sprintf(".chat:has(#composer:not([aria-busy])) #lines:not([data-working]) .bot.said:nth-child(%d)", n))
	}
	look := func(name string) {
		t.Helper()
		for _, s := range []struct {
			width  int64
			scheme string
		}{{390, "dark"}, {1280, "dark"}, {1280, "light"}} {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.scheme}}})
			must(err)
			do(chromedp.EmulateViewport(s.width, 800))
			check(`((page, talk) => [page.scrollWidth <= innerWidth, page.scrollHeight <= innerHeight, talk.scrollWidth <= talk.clientWidth, Math.abs(talk.scrollTop) < 1])
				(document.documentElement, document.querySelector(".scroller"))`, "true,true,true,true")
			if folder := os.Getenv("DEPUTY_SCREENSHOTS"); folder != "" {
				picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
				must(err)
				must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, s.width, s.scheme)), picture, 0o644))
			}
		}
	}

	do(chromedp.Navigate(r.link()), visible("button:focus"), chromedp.KeyEvent(kb.Enter), visible(".chart"),
		chromedp.Click(chromedp.CSS(`nav a[href="/console/chat"]`)), visible("#attach"), visible("#text:focus"))
	look("chat-empty")

	do(chromedp.KeyEvent("Why is checkout slow this morning?"+kb.Enter), visible(".draft b"), visible(".working button"))
	look("chat-streaming")
	close(release)
	do(answer(2), visible(".said table"))
	check(`document.querySelector("#text").value`, "")

	do(chromedp.KeyEvent("Note that on the issue"+kb.Enter), visible("#lines:not([data-working]) .asking button.primary:enabled"))
	look("chat")
	if posts.Load() != 0 {
		t.Error("the call ran before it was approved")
	}
	do(chromedp.Click(chromedp.CSS(".asking button.primary")), answer(5), visible(".panel:not(.asking)"))
	check(`document.querySelector(".line .panel footer").textContent.includes("Approved by ana")`, "true")
	if posts.Load() != 1 {
		t.Errorf("the call ran %d times", posts.Load())
	}

	log := filepath.Join(t.TempDir(), "replica.txt")
	must(os.WriteFile(log, []byte("09:12 db-7 lag=40\n"), 0o600))
	do(chromedp.SetUploadFiles(chromedp.CSS("#picker"), []string{log}), visible("#chosen button"), chromedp.KeyEvent("Does this log agree?"+kb.Enter), answer(7), visible(".prose pre"))
	look("chat-approved")

	do(chromedp.KeyEvent(markup+kb.Enter), answer(9), chromedp.KeyEvent("/status"+kb.Enter), answer(11))
	const harmless = `(watch => (watch.observe(), [watch.takeRecords().length, document.title, lines.querySelectorAll("img, script, a[href^=java]").length,
		lines.textContent.split("<script>").length - 1, lines.children.length]))(new ReportingObserver(() => {}, {types: ["csp-violation"], buffered: true}))`
	check(harmless, "0,Chat · Deputy,0,2,11")
	do(chromedp.Reload(), visible("#attach"))
	check(harmless, "0,Chat · Deputy,0,2,11")

	do(chromedp.Focus(chromedp.CSS(".own:nth-child(8) button")), chromedp.KeyEvent(kb.Enter), visible(".bot:nth-child(8)"), visible("#text:focus"))

	r.queryText(`INSERT INTO room_lines (workspace_id, channel_id, key, revision, state, text, html)
		SELECT workspace_id, channel_id, 'b' || i, 0, 'said', i, '' FROM rooms, generate_series(1, 100) i WHERE person_id <> 0 RETURNING ''`)
	do(chromedp.Reload(), visible("#attach"), visible("#b100:nth-child(100)"), chromedp.Click(chromedp.CSS(".earlier")), visible("#b100:nth-child(110)"))

	// In a shared room: a forward, another's message as it arrives, a reply, an edit and a thread.
	base, _, _ := strings.Cut(r.link(), "/console/")
	ben := r.chatter(base, "ben", "#incidents")
	press := func(selector string) chromedp.Action[chromedp.Void] {
		return chromedp.SendKeys(chromedp.CSS(selector), kb.Enter)
	}
	forward := press(".bot:nth-child(2) [data-do=forward]")
	do(forward, visible("#doing select:focus"), chromedp.KeyEvent(kb.Escape), visible("#text:focus"), forward, visible("#doing select:focus"),
		chromedp.KeyEvent(kb.ArrowDown), press("#doing button"), visible("[data-shared] .own table"), visible("#call"))
	ben.say("Support has twelve tickets about it already.")
	do(press(".other [data-do=reply]"), visible("#doing .cancel"), visible("#text:focus"), chromedp.KeyEvent("should we roll back?"), chromedp.Click(chromedp.CSS("#call")))
	look("room-reply")
	do(chromedp.KeyEvent(kb.Enter), answer(4), visible(".own .quote"), chromedp.KeyEvent(kb.ArrowUp), visible("#doing textarea:focus"), chromedp.KeyEvent(" Or wait?"))
	look("room-edit")
	do(chromedp.KeyEvent(kb.Enter), visible("#text:focus"), visible(".own:nth-child(3) > small"))
	check(`document.querySelector(".bot .quote").textContent`, "In reply to You @ops should we roll back? Or wait?")
	ben.send("say", "thread", ben.lineWith("Support has"), "text", "Three more just now.")
	do(visible(".replies"), chromedp.Focus(chromedp.CSS(".own:nth-child(3)")))
	look("room")
	do(press(".replies"), visible(".opening .other"), visible("#call"), visible("#text:focus"), chromedp.KeyEvent("@ops would a roll back help them?"+kb.Enter), answer(3))
	look("room-thread")
	check(harmless, "0,Chat · Deputy,0,0,3")
}
