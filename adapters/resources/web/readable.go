package web

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"deputy/core/tool"
)

const (
	maxHTMLBytes = 5 << 20
	// maxArticleCost bounds the search for an article, which looks at each node again for each of its ancestors.
	maxArticleCost = 1_000_000
	// An article with less text than minArticleBytes is probably a fragment of an index or a table.
	minArticleBytes = 500
	maxTitleBytes   = 300
)

// readable returns a page's article, or all its text if it has none. Each link is followed by its URL.
func readable(source []byte, address *url.URL) (title, text string, err error) {
	if len(source) > maxHTMLBytes {
		return "", "", fmt.Errorf("it is larger than %d MB", maxHTMLBytes>>20)
	}
	root, err := html.Parse(bytes.NewReader(source))
	if err != nil {
		return "", "", err
	}
	for _, node := range slices.Collect(root.Descendants()) {
		switch node.DataAtom {
		case atom.Title:
			if title == "" && node.FirstChild != nil {
				title = strings.Join(strings.Fields(node.FirstChild.Data), " ")
			}
		case atom.Base:
			if base := target(node, address); base != nil {
				address = base
			}
		case atom.Script, atom.Style, atom.Template, atom.Svg:
			node.Parent.RemoveChild(node)
		}
	}
	if cost(root, 1) <= maxArticleCost {
		article, err := readability.FromDocument(root, address)
		if err == nil && article.Node != nil && len(render.InnerText(article.Node)) >= minArticleBytes {
			root = article.Node
		}
	}
	spellLinks(root, address)
	return tool.Fit(title, maxTitleBytes), strings.TrimSpace(render.InnerText(root)), nil
}

func cost(node *html.Node, depth int) int {
	sum := depth * (1 + len(node.Data)/100)
	for child := range node.ChildNodes() {
		sum += cost(child, depth+1)
	}
	return sum
}

func spellLinks(root *html.Node, address *url.URL) {
	room := tool.MaxResultBytes // Each short link may repeat a long address.
	for _, node := range slices.Collect(root.Descendants()) {
		if node.DataAtom != atom.A || room < 0 {
			continue
		}
		if link := target(node, address); link != nil {
			spelt := " <" + link.String() + ">"
			room -= len(spelt)
			node.AppendChild(&html.Node{Type: html.TextNode, Data: spelt})
		}
	}
}

// target returns where an element's href leads, unless that is within the page or not on the web.
func target(node *html.Node, base *url.URL) *url.URL {
	for _, attribute := range node.Attr {
		if attribute.Key != "href" || strings.HasPrefix(attribute.Val, "#") {
			continue
		}
		if link, err := base.Parse(strings.TrimSpace(attribute.Val)); err == nil && (link.Scheme == "http" || link.Scheme == "https") {
			return link
		}
	}
	return nil
}
