package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"deputy/adapters/chattest"
)

// pastFortnight gives the charts earlier days, which no test can wait for.
const pastFortnight = `WITH days AS (SELECT d, (22 + d * 37 % 19) * CASE WHEN d % 7 IN (5, 6) THEN 1 ELSE 3 END / 9 AS n FROM generate_series(1, 13) d),
	spent AS (INSERT INTO spending SELECT 1, current_date - d, 1, 1, 1, 'default', n, n * 2000, n * 90, n * (5200 + d * 911 % 1700) FROM days),
	old AS (INSERT INTO runs (id, workspace_id, lane_id, conversation_id, bot_id, channel_id, direct, thread, reply_to, trigger, message_id, requester_id,
			account, language, state, created_at, finished_at) OVERRIDING SYSTEM VALUE
		SELECT -1000 * d - i, 1, 'past', 'past', 1, 1, false, '', '', 'message', 0, 1, '', '', 'done', now() - d * interval '1 day',
			now() - d * interval '1 day' + (60 + d * 53 % 47) * interval '1 ms' FROM days, generate_series(1, n) i)
	SELECT ''`

// TestConsoleInChromium also writes screenshots, into the folder that DEPUTY_SCREENSHOTS names.
func TestConsoleInChromium(t *testing.T) {
	program, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium on the PATH, and no -short")
	}
	t.Parallel()
	f, folder := newFirm(t), os.Getenv("DEPUTY_SCREENSHOTS")
	f.queryText(pastFortnight)
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	ctx, kill := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	defer kill()
	ctx, _ = chromedp.NewContext(ctx)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must(err)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		for i, step := range steps {
			limited, cancel := context.WithTimeout(ctx, patience)
			err := chromedp.Do(limited, step)
			if cancel(); err != nil {
				t.Fatalf("step %d: %v", i+1, err)
			}
		}
	}
	value := func(script string) string {
		t.Helper()
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](script))
		must(err)
		return got
	}
	visible := func(selector string) chromedp.Action[chromedp.Void] {
		return chromedp.WaitVisible(chromedp.CSS(selector))
	}
	// look opens a page, which must fit the screen, break no rule of the policy and run nobody's markup.
	look := func(name, path string, width, height int64, scheme string) {
		t.Helper()
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		must(err)
		do(chromedp.EmulateViewport(width, height), chromedp.Navigate(f.base+"/console/"+path), visible("h1"))
		got := value(`(() => {
			const watch = new ReportingObserver(() => {}, {types: ["csp-violation"], buffered: true});
			watch.observe();
			const page = document.documentElement;
			return [watch.takeRecords().length, page.scrollWidth <= page.clientWidth, document.title.endsWith(" · Deputy"), getComputedStyle(document.body).backgroundColor].join(" ");
		})()`)
		if want := "0 true true " + map[string]string{"light": "rgb(247, 247, 249)", "dark": "rgb(17, 18, 24)"}[scheme]; got != want {
			t.Errorf("%s at %d px: violations, fit, title and background are %s, want %s", path, width, got, want)
		}
		if folder != "" && name != "" {
			picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			must(err)
			must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o644))
		}
	}

	// Opening the link spends nothing. Enter does.
	link := f.link()
	do(chromedp.Navigate(link), visible("button:focus"), chromedp.Navigate("about:blank"), chromedp.Navigate(link), visible("button:focus"))
	if address := value("location.href"); strings.Contains(address, "#") {
		t.Errorf("the key stays in the address bar: %s", address)
	}
	do(chromedp.KeyEvent(kb.Enter), visible(".chart"))

	shelf, note := f.note("db-7")
	for name, path := range map[string]string{
		"overview": "", "approvals": "approvals", "runs": "runs", "run": "runs/" + f.runAbout("checkout slow"), "bots": "bots", "permissions": "permissions",
		"grants": "permissions/" + f.channelID(f.incidents) + "?tool=tickets.post&arguments=path%3D/issues/7", "memory": "memory?in=" + shelf,
		"note": "memory/" + shelf + "/" + note, "schedules": "schedules", "audit": "audit", "signin": "signin",
		"request": "runs/" + f.runAbout("checkout slow") + "/requests/3",
	} {
		if look(name, path, 390, 800, "dark"); folder != "" {
			look(name, path, 1280, 900, "light")
			look(name, path, 1280, 900, "dark")
		}
	}

	f.ask(f.ben, f.incidents, markup, "Will do")
	look("", "runs/"+f.runAbout("onerror"), 1280, 800, "light")
	if text := value("document.querySelector('pre').textContent"); !strings.Contains(text, markup) {
		t.Errorf("the markup is shown as %q", text)
	}

	// A new card arrives by itself, and keeps a half-typed reason. Enter in the field decides nothing.
	look("", "approvals", 1280, 800, "light")
	do(chromedp.SendKeys(chromedp.CSS("article input[name=reason]"), "not yet"+kb.Enter))
	f.Say(chattest.Speech{From: f.ana, Place: f.incidents, Text: "Confirm that refund too", Mention: true})
	do(visible("article:nth-of-type(3) button:enabled"))
	if typed := value("document.querySelector('input[name=reason]').value"); typed != "not yet" {
		t.Errorf("the reason is now %q", typed)
	}
	do(chromedp.Focus(chromedp.CSS("article button.primary")), chromedp.KeyEvent(kb.Enter), visible(".flash.good"))
	f.wait("the card's edit", func(s chattest.Sent) bool {
		return s.Edit && s.ID == f.deletion.ID && strings.Contains(s.Text, "Approved by ana")
	})

	// A search goes on through a trail that is longer than one request sifts.
	f.queryText(`INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, payload, seq)
		SELECT 1, 'config', 0, 0, 0, 0, '', '{}', -1 FROM generate_series(1, 25000) RETURNING ''`)
	do(chromedp.Navigate(f.base+"/console/audit?tool=metrics.get"), visible("#rows tr"))
}
