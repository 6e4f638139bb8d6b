package browser

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"deputy/adapters/egress"
	"deputy/adapters/egress/forward"
	"deputy/core/tool"
	"deputy/policy"
)

const (
	// A page has settled once it has loaded and been quiet for quietTime, or has had patience since it loaded.
	quietTime = 400 * time.Millisecond
	patience  = 3 * time.Second
	maxNotes  = 5
)

// visit is one call's use of a browser.
type visit struct {
	arguments
	call     tool.Call
	gate     egress.Gate
	chromium *chromium
	ctx      context.Context
	// waiting ends early enough to leave time for a snapshot.
	waiting context.Context
	online  atomic.Bool
	// acted says that the page may have been given a click or keys.
	acted bool

	mu             sync.Mutex
	loading        bool
	loaded, active time.Time
	requests       map[network.RequestID]bool
	failures       map[string]*tool.Error
	barred         bool
	notes          []string
}

// begin returns what ends the visit, and with it all traffic.
func (v *visit) begin(ctx context.Context, c *chromium) (end func()) {
	var cancel context.CancelFunc
	v.ctx, cancel = context.WithCancel(c.ctx)
	unlink, stopWaiting := context.AfterFunc(ctx, cancel), func() {}
	v.chromium, v.waiting, v.requests, v.failures = c, v.ctx, map[network.RequestID]bool{}, map[string]*tool.Error{}
	if deadline, ok := ctx.Deadline(); ok {
		v.waiting, stopWaiting = context.WithTimeout(v.ctx, time.Until(deadline)*4/5)
	}
	c.visit.Store(v)
	return func() {
		c.visit.Store(nil)
		unlink()
		stopWaiting()
		cancel()
	}
}

// connect gives the browser the network for the rest of the visit.
func (v *visit) connect() {
	somewhere := func(host, _ string) bool { return host != nowhere }
	v.chromium.proxy.Open(v.ctx, forward.Rules{Pass: v.gate.For(v.call), Allow: somewhere, Failed: func(address string, why *tool.Error) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.failures[address] = why
	}})
	v.online.Store(true)
}

// mayShow reports whether the tab may go to an address, by a redirect, a script or a link.
func (v *visit) mayShow(address string) bool {
	u, err := policy.NormalURL(address)
	if err == nil && v.call.Reach.Permits(u.String()) {
		return true
	}
	if err == nil {
		v.call.Reach.Note(forward.Address(u) + " refused")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.barred = true
	v.note("The page tried to go to %.500q, which this call may not follow.", address)
	return false
}

func (v *visit) note(format string, args ...any) {
	if len(v.notes) < maxNotes {
		v.notes = append(v.notes, fmt.Sprintf(format, args...))
	}
}

func (v *visit) observe(event any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e := event.(type) {
	case *page.EventFrameStartedLoading:
		v.loading = v.loading || e.FrameID == v.chromium.frame
	case *page.EventFrameStoppedLoading:
		if e.FrameID == v.chromium.frame {
			v.loading, v.loaded = false, time.Now()
		}
	case *network.EventRequestWillBeSent:
		v.requests[e.RequestID] = true
	case *network.EventLoadingFinished:
		delete(v.requests, e.RequestID)
	case *network.EventLoadingFailed:
		delete(v.requests, e.RequestID)
	case *page.EventWindowOpen:
		v.note("The page tried to open %.500q in a new tab. Use open to go there.", e.URL)
	case *page.EventJavascriptDialogOpening:
		v.note("The page showed a dialog: %.500q.", e.Message)
	default:
		return
	}
	v.active = time.Now()
}

// settle waits for the page to take in what was just done.
func (v *visit) settle() {
	began := time.Now()
	for settled := false; !settled; {
		stopped := chromedp.Do(v.waiting, chromedp.Sleep(quietTime/8)) != nil
		v.mu.Lock()
		since := func(event time.Time) time.Duration { return min(time.Since(began), time.Since(event)) }
		settled = stopped || !v.loading && (len(v.requests) == 0 && since(v.active) > quietTime || since(v.loaded) > patience)
		if stopped {
			v.note("The page was still loading.")
		}
		v.mu.Unlock()
	}
	if v.waiting.Err() != nil {
		_ = chromedp.Do(v.ctx, chromedp.Stop()) // A browser that is gone fails the snapshot too.
	}
}

func (v *visit) open() (any, error) {
	v.connect()
	went, err := chromedp.Call(v.waiting, page.Navigate, page.NavigateParams{URL: v.URL})
	if err != nil {
		return nil, err
	}
	v.settle()
	frame, err := v.mainFrame()
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	barred := v.barred
	v.mu.Unlock()
	switch why := v.failure(frame); {
	case went.IsDownload:
		return nil, tool.Errorf(tool.Failed, "That is a download, and the browser takes none.")
	case went.ErrorText != "" && barred:
		return nil, tool.Errorf(tool.NotAllowed, "The answer redirects to a URL that this call may not follow.")
	case why != nil:
		return nil, why
	case went.ErrorText != "":
		return nil, tool.Errorf(tool.Failed, "The page could not be loaded: %s.", went.ErrorText)
	}
	return v.snapshot()
}

func (v *visit) mainFrame() (*cdp.Frame, error) {
	tree, err := chromedp.Call(v.ctx, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	return tree.FrameTree.Frame, nil
}

// failure returns why the gate did not reach a frame's address, or nil.
func (v *visit) failure(frame *cdp.Frame) *tool.Error {
	u, err := url.Parse(addressOf(frame))
	if err != nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failures[forward.Address(u)]
}

// addressOf returns the URL that a frame shows or has failed to show.
func addressOf(frame *cdp.Frame) string {
	if frame.UnreachableURL != "" {
		return frame.UnreachableURL
	}
	return frame.URL + frame.URLFragment
}

// shown returns the normal URL of the open page.
func (v *visit) shown() (string, error) {
	frame, err := v.mainFrame()
	if err != nil {
		return "", err
	}
	u, err := policy.NormalURL(addressOf(frame))
	if err != nil {
		return "", errNoPage
	}
	return u.String(), nil
}

func (v *visit) screenshot() (any, error) {
	if _, err := v.shown(); err != nil {
		return nil, err
	}
	picture, err := chromedp.Run(v.ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return nil, err
	}
	v.call.Attach(tool.File{Name: "screenshot.png", Data: picture})
	return "The picture was sent to the chat.", nil
}
