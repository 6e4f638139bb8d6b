package browser

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"deputy/core/tool"
)

// These run on an element, where the page's own scripts cannot change what they call.
const (
	aimScript = `function () {
		if (this.matches(':disabled')) return {Problem: 'is disabled'}
		if (this.matches('select option')) return {Option: true}
		this.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'})
		for (const box of this.getClientRects()) {
			const X = box.x + box.width / 2, Y = box.y + box.height / 2, hit = this.getRootNode().elementFromPoint(X, Y)
			if (this.contains(hit) || hit?.closest('label')?.control === this) return {X, Y}
		}
		return {Problem: 'is hidden or covered by something else'}
	}`
	chooseScript = `function () {
		this.selected = true
		for (const type of ['input', 'change']) this.closest('select').dispatchEvent(new Event(type, {bubbles: true}))
		return {}
	}`
	focusScript = `function () {
		if (!this.matches(':read-write')) return {Problem: 'takes no text'}
		this.focus()
		if (this.getRootNode().activeElement !== this) return {Problem: 'does not keep the focus'}
		this.select ? this.select() : getSelection().selectAllChildren(this)
		return {}
	}`
)

type aim struct {
	X, Y    float64
	Option  bool
	Problem string
}

// element finds what the call names, if the page and the element are still those that it describes.
func (v *visit) element() (runtime.RemoteObjectID, error) {
	address, err := v.shown()
	if err != nil {
		return "", err
	}
	if address != v.URL {
		return "", tool.Errorf(tool.Failed, "The browser is on another page now, so nothing was done. Take a snapshot.")
	}
	nodes, err := v.nodes()
	if err != nil {
		return "", err
	}
	ref := cdp.BackendNodeID(v.Ref)
	if !slices.ContainsFunc(nodes, func(n *accessibility.Node) bool {
		return n.BackendDOMNodeID == ref && !n.Ignored && n.ParentID != "" && textOf(n.Role) != "StaticText" && label(n) == v.Element
	}) {
		return "", tool.Errorf(tool.NotFound, "The page has no such element with that ref, so nothing was done. Take a snapshot, and copy the role, the quoted name and the ref.")
	}
	world, err := chromedp.Call(v.ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: v.chromium.frame, WorldName: "deputy"})
	if err != nil {
		return "", err
	}
	found, err := chromedp.Call(v.ctx, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: ref, ExecutionContextID: world.ExecutionContextID})
	if err != nil {
		return "", err
	}
	return found.Object.ObjectID, nil
}

func (v *visit) run(script string, element runtime.RemoteObjectID) (at aim, err error) {
	ran, err := chromedp.Call(v.ctx, runtime.CallFunctionOn, runtime.CallFunctionOnParams{FunctionDeclaration: script, ObjectID: element, ReturnByValue: new(true)})
	switch {
	case err != nil:
		return at, err
	case ran.ExceptionDetails != nil:
		return at, tool.Errorf(tool.Failed, "That element cannot be used, so nothing was done.")
	}
	if err = json.Unmarshal(ran.Result.Value, &at); at.Problem != "" {
		err = tool.Errorf(tool.Failed, "That element %s, so nothing was done.", at.Problem)
	}
	return at, err
}

// act readies the element with a script, and only then gives the page the network and the input.
func (v *visit) act(script string, give func(runtime.RemoteObjectID, aim) error) (any, error) {
	element, err := v.element()
	if err != nil {
		return nil, err
	}
	at, err := v.run(script, element)
	if err != nil {
		return nil, err
	}
	v.acted = true
	v.connect()
	if err := give(element, at); err != nil {
		return nil, err
	}
	v.settle()
	seen, err := v.snapshot()
	if errors.Is(err, errNoPage) {
		return "Done. No page is open now.", nil
	}
	return seen, err
}

func (v *visit) click() (any, error) {
	return v.act(aimScript, func(element runtime.RemoteObjectID, at aim) (err error) {
		if at.Option {
			_, err = v.run(chooseScript, element)
			return err
		}
		return chromedp.Do(v.ctx, chromedp.MouseClickXY(at.X, at.Y))
	})
}

func (v *visit) write() (any, error) {
	return v.act(focusScript, func(runtime.RemoteObjectID, aim) error {
		if _, err := chromedp.Call(v.ctx, input.InsertText, input.InsertTextParams{Text: v.Text}); err != nil || !v.Submit {
			return err
		}
		return chromedp.Do(v.ctx, chromedp.KeyEvent(kb.Enter))
	})
}
