package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	yamlparser "github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// These bound nesting, and the blank lines after a block of text, whose costs in the YAML library are quadratic.
const (
	maxBlankLines = 500
	maxIndent     = 200
	maxBrackets   = 32
)

// parser turns YAML into nodes.
type parser struct {
	*report
	anchors map[string]*node
	// merged counts the values that merge keys have visited.
	merged int
	// unreadable says that the nodes may not be what the author meant, so that checking them would mislead.
	unreadable bool
}

// parse returns the file's top value, or nil when it has reported why there is none.
func parse(text string, r *report) *node {
	p := &parser{report: r, anchors: map[string]*node{}}
	root := &node{line: 1}
	if tokens := p.tokenize(text); len(tokens) > 0 {
		root = p.block(tokens, "", 1)
	}
	if !p.unreadable {
		return root
	}
	if at := pastedSpace.FindStringIndex(text); at != nil {
		p.fault(1+strings.Count(text[:at[0]], "\n"), "this line has a no-break or wide space, which YAML reads as text; type a plain space")
	}
	return nil
}

// pastedSpace finds an invisible cause of syntax errors, which often lies on a line before theirs.
var pastedSpace = regexp.MustCompile(`(?m)^ *(-|- \w+:|\w+:)?[\x{A0}\x{3000}]`)

func (p *parser) refuse(line int, format string, args ...any) {
	p.unreadable = true
	p.fault(line, format, args...)
}

// isText reports whether the scanner can be given this.
func (p *parser) isText(text string) bool {
	number, blank := 0, 0
	for line := range strings.Lines(text) {
		number++
		if blank++; strings.TrimSpace(line) != "" {
			blank = 0
		}
		switch {
		case !utf8.ValidString(line) || strings.ContainsAny(line, "\x00"+maskedOpen+maskedClose+maskedColon):
			p.refuse(number, "this line is not UTF-8 text; save the file as UTF-8")
			return false
		case blank > maxBlankLines:
			p.refuse(number, "more than %d lines in a row are blank; remove some", maxBlankLines)
			return false
		}
	}
	return true
}

// tokenize returns the tokens of the file's one document, without comments. It returns none after a fault.
func (p *parser) tokenize(text string) token.Tokens {
	if !p.isText(text) {
		return nil
	}
	tokens := slices.DeleteFunc(lexer.Tokenize(mask(text)+"\n"), func(t *token.Token) bool { return t.Type == token.CommentType })
	isMarker := func(t *token.Token) bool {
		return t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType
	}
	if start := slices.IndexFunc(tokens, isMarker); start == 0 || start > 0 && tokens[0].Type == token.DirectiveType {
		tokens = tokens[start+1:]
	}
	for len(tokens) > 0 && isMarker(tokens[len(tokens)-1]) {
		tokens = tokens[:len(tokens)-1]
	}
	depth := 0
	for i, t := range tokens {
		line := t.Position.Line
		depth += bracket(t)
		opensBlock := t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType || isKey(tokens[i:])
		switch {
		case t.Type == token.InvalidType:
			p.syntax(line, t.Error)
		case isMarker(t):
			p.refuse(line, "a config is one YAML document; remove this %s", t.Value)
		case depth > 0 && t.Type == token.StringType && strings.Contains(t.Value, ": "):
			p.refuse(line, "a value runs into the next key; add a comma, or put the text in quotes")
		case depth > maxBrackets, depth == 0 && opensBlock && t.Position.Column > maxIndent:
			p.refuse(line, "this is nested deeper than any setting; check the brackets and the indentation")
		case t.Type == token.AliasType && (i+1 == len(tokens) || tokens[i+1].Position.Line != line || tokens[i+1].Indicator != token.NotIndicator):
			p.refuse(line, `a lone * needs quotes; write "*"`)
		default:
			continue
		}
		return nil
	}
	return tokens
}

// block reads a value. The YAML parser takes quadratic time over the keys of an indented mapping,
// so it is given one entry at a time, which also lets it find a syntax error in each.
func (p *parser) block(tokens token.Tokens, key string, line int) *node {
	if !isKey(tokens) {
		return p.convert(p.tree(tokens), key, line)
	}
	var values []*node
	for _, entry := range entries(tokens) {
		head, body := entry[0], entry[2:]
		if isKey(body) && body[0].Position.Line > head.Position.Line && body[0].Position.Column > head.Position.Column {
			values = append(values, p.block(body, unmask(head.Value), head.Position.Line))
		} else if m, ok := p.tree(entry).(*ast.MappingNode); ok {
			values = append(values, p.pairs(m)...)
		}
	}
	return p.mapping(key, line, values)
}

// entries cuts an indented mapping before each of its keys.
func entries(tokens token.Tokens) []token.Tokens {
	var cut []token.Tokens
	start, depth := 0, 0
	for i, t := range tokens {
		if i > start && depth == 0 && t.Position.Column == tokens[0].Position.Column && isKey(tokens[i:]) {
			cut = append(cut, tokens[start:i])
			start = i
		}
		depth += bracket(t)
	}
	return append(cut, tokens[start:])
}

// isKey reports whether the tokens start with a scalar on one line and its colon.
func isKey(tokens token.Tokens) bool {
	return len(tokens) > 1 && tokens[1].Type == token.MappingValueType &&
		(tokens[0].Indicator == token.NotIndicator || tokens[0].Indicator == token.QuotedScalarIndicator) &&
		!strings.Contains(strings.TrimSpace(tokens[0].Origin), "\n")
}

// bracket is 1 for a token that opens a bracket and -1 for one that closes it.
func bracket(t *token.Token) int {
	switch t.Type {
	case token.MappingStartType, token.SequenceStartType:
		return 1
	case token.MappingEndType, token.SequenceEndType:
		return -1
	}
	return 0
}

// tree returns the syntax tree of the tokens, or nil after a fault.
func (p *parser) tree(tokens token.Tokens) ast.Node {
	file, err := yamlparser.Parse(tokens, 0, yamlparser.AllowDuplicateMapKey())
	if err == nil {
		return file.Docs[0].Body
	}
	// The library's whole message quotes the source, secrets included.
	at, message := tokens[0], "it cannot be read"
	if cause, ok := errors.AsType[yaml.Error](err); ok && cause.GetToken() != nil {
		at, message = cause.GetToken(), cause.GetMessage()
	}
	p.syntax(at.Position.Line, message)
	return nil
}

func (p *parser) syntax(line int, message string) {
	message, _, _ = strings.Cut(message, `: "`)
	advice := "check the indentation, the colons and the brackets, and put quotes around text that holds punctuation"
	switch {
	case strings.Contains(message, "\t"), strings.HasPrefix(message, "tab "):
		message, advice = "found a tab", "indent with spaces"
	case strings.Contains(message, "`"):
		advice = "remove the ``` lines around pasted YAML, and quote text that starts with a backtick"
	}
	p.refuse(line, "not valid YAML (%s); %s", message, advice)
}
