package browser

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/chromedp"

	"deputy/core/tool"
)

const maxIndent = 12

var (
	// usable roles get a ref, as does whatever can take the focus.
	usable = []string{"button", "link", "option", "menuitem", "menuitemcheckbox", "menuitemradio", "tab", "treeitem", "checkbox", "radio", "switch"}
	// wrappers say nothing without a name, and noise says nothing at all.
	wrappers = []string{"generic", "none", "paragraph", "LabelText", "MenuListPopup", "strong", "emphasis", "rowgroup", "image", "group"}
	noise    = []string{"InlineTextBox", "LineBreak", "ListMarker"}
	states   = []accessibility.PropertyName{"checked", "selected", "expanded", "pressed", "disabled", "required"}
)

type view struct {
	URL   string   `json:"url"`
	Title string   `json:"title,omitempty"`
	Notes []string `json:"notes,omitempty"`
	Tree  string   `json:"tree"`
}

func (v *visit) nodes() ([]*accessibility.Node, error) {
	tree, err := chromedp.Call(v.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	return tree.Nodes, err
}

func (v *visit) snapshot() (any, error) {
	address, err := v.shown()
	if err != nil {
		return nil, err
	}
	nodes, err := v.nodes()
	if err != nil {
		return nil, err
	}
	o, seen := outline{byID: map[accessibility.NodeID]*accessibility.Node{}}, view{URL: address}
	for _, node := range nodes {
		o.byID[node.NodeID] = node
	}
	if i := slices.IndexFunc(nodes, func(n *accessibility.Node) bool { return n.ParentID == "" }); i >= 0 {
		seen.Title = textOf(nodes[i].Name)
		o.children(nodes[i], 0, "")
	}
	seen.Tree = tool.Fit(v.call.Mask.Text(o.text.String()), tool.MaxResultBytes)
	v.mu.Lock()
	defer v.mu.Unlock()
	seen.Notes = slices.Clone(v.notes)
	return seen, nil
}

// outline writes a line for each node that says something. The page's text is always in quotes.
type outline struct {
	byID map[accessibility.NodeID]*accessibility.Node
	text strings.Builder
}

// children leaves out text that only repeats said, which is the name and value above it.
func (o *outline) children(parent *accessibility.Node, depth int, said string) {
	for _, id := range parent.ChildIDs {
		node := o.byID[id]
		if node == nil || o.text.Len() > tool.MaxResultBytes {
			continue
		}
		role, name, indent := textOf(node.Role), textOf(node.Name), strings.Repeat(" ", min(depth, maxIndent))
		ref := slices.Contains(usable, role) || property(node, "focusable") == "true"
		switch {
		case slices.Contains(noise, role):
		case node.Ignored || name == "" && !ref && slices.Contains(wrappers, role):
			o.children(node, depth, said)
		case role == "StaticText":
			if !strings.Contains(said, name) {
				fmt.Fprintf(&o.text, "%s%q\n", indent, name)
			}
		default:
			o.text.WriteString(indent + label(node))
			if ref {
				fmt.Fprintf(&o.text, " [%d]", node.BackendDOMNodeID)
			}
			o.text.WriteString(details(node) + "\n")
			o.children(node, depth+1, fmt.Sprintf("%.1000s %.1000s", name, textOf(node.Value)))
		}
	}
}

// label is how a snapshot, and so a call and its card, names an element.
func label(node *accessibility.Node) string {
	if name := textOf(node.Name); name != "" {
		return fmt.Sprintf("%s %.1000q", textOf(node.Role), name)
	}
	return textOf(node.Role)
}

func details(node *accessibility.Node) (text string) {
	if value := textOf(node.Value); value != "" {
		text = fmt.Sprintf(" value=%.1000q", value)
	}
	for _, state := range states {
		if property(node, state) == "true" {
			text += " " + string(state)
		}
	}
	if address := property(node, "url"); textOf(node.Role) == "link" && strings.HasPrefix(address, "http") {
		text += fmt.Sprintf(" %.500s", address)
	}
	return text
}

func property(node *accessibility.Node, name accessibility.PropertyName) string {
	for _, p := range node.Properties {
		if p.Name == name {
			return textOf(p.Value)
		}
	}
	return ""
}

// textOf returns a string, number or boolean on one line.
func textOf(value *accessibility.Value) string {
	if value == nil {
		return ""
	}
	var text string
	if json.Unmarshal(value.Value, &text) != nil {
		text = string(value.Value)
	}
	return strings.Join(strings.Fields(text), " ")
}
