package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxCommandBytes = 8192
	// In the key of a word, control characters, which no command holds, stand for its unquoted wildcards.
	anyRun, anyOne = "\x01", "\x02"
	wildcards      = anyRun + anyOne
	// betweenWords joins the words in the key of a stage.
	betweenWords = "\x00"
)

var (
	errCommand = errors.New("must be one command, or a pipeline with |, of literal words: " +
		"no ; && || & < > $ ` ( ), variables or assignments. Put special characters in single quotes, and run commands one at a time")
	program   = regexp.MustCompile(`^[\w./][\w./+-]*$`)
	plainWord = regexp.MustCompile(`^[\w./:,+@-][\w./:,+@%=-]*$`)
	// wildcard has only the brackets on which all shells agree, and which cannot match a dot.
	wildcard = regexp.MustCompile(`^(\*|\?|\[!?([a-zA-Z0-9](-[a-zA-Z0-9])?)+\])`)
	// inQuotes undoes the escapes that count between double quotes.
	inQuotes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
)

// stage is one simple command, as the key of each word and as a shell is given each word.
type stage struct{ keys, quoted []string }

func parseCommand(raw json.RawMessage) (value, error) {
	given, err := unquote(raw)
	if err != nil {
		return value{}, err
	}
	stages, err := readPipeline(given)
	if err != nil {
		return value{}, err
	}
	var v value
	var texts []string
	for _, s := range stages {
		if name := s.keys[0]; !program.MatchString(name) || syntax.IsKeyword(name) {
			return value{}, errors.New("must start with the plain name or path of a program")
		}
		texts = append(texts, strings.Join(s.quoted, " "))
		v.parts = append(v.parts, value{key: strings.Join(s.keys, betweenWords)})
	}
	normal := strings.Join(texts, " | ")
	if len(normal) > maxCommandBytes {
		return value{}, fmt.Errorf("is longer than %d bytes", maxCommandBytes)
	}
	v.normal = encode(normal)
	return v, nil
}

func readPipeline(text string) ([]stage, error) {
	if text = strings.Trim(text, "\n"); len(text) > maxCommandBytes {
		return nil, fmt.Errorf("is longer than %d bytes", maxCommandBytes)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return nil, errors.New("must be one line, with no control characters")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, errCommand
	}
	return appendStages(nil, file.Stmts[0])
}

func appendStages(stages []stage, statement *syntax.Stmt) (_ []stage, err error) {
	if statement.Negated || statement.Background || len(statement.Redirs) > 0 {
		return nil, errCommand
	}
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		if stages, err = appendStages(stages, pipe.X); err != nil {
			return nil, err
		}
		return appendStages(stages, pipe.Y)
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 {
		return nil, errCommand
	}
	var s stage
	for _, arg := range call.Args {
		var w wordReader
		if err := w.read(arg); err != nil {
			return nil, err
		}
		s.keys, s.quoted = append(s.keys, w.key.String()), append(s.quoted, w.quoted.String())
	}
	return append(stages, s), nil
}

// wordReader builds both forms of a word. literal holds the text since the last wildcard.
type wordReader struct{ key, quoted, literal strings.Builder }

func (w *wordReader) read(word *syntax.Word) error {
	for i, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if i == 0 && strings.HasPrefix(part.Value, "~") {
				return errors.New("must not use ~: write the whole path")
			}
			if err := w.unquoted(part.Value); err != nil {
				return err
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				return errCommand
			}
			w.literal.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				text, ok := inner.(*syntax.Lit)
				if !ok {
					return errCommand
				}
				w.literal.WriteString(inQuotes.Replace(text.Value))
			}
		default:
			return errCommand
		}
	}
	if w.flush(); w.quoted.Len() == 0 {
		w.quoted.WriteString("''")
	}
	return nil
}

func (w *wordReader) unquoted(text string) error {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			w.literal.WriteByte(text[i])
		case c == '$':
			return errCommand
		case c == '*' || c == '?' || c == '[':
			found, mark := wildcard.FindString(text[i:]), anyOne
			if found == "" {
				return errors.New("has a [ that is no simple file pattern such as [0-9]: put the word in single quotes")
			} else if c == '*' {
				mark = anyRun
			}
			w.flush()
			w.key.WriteString(mark)
			w.quoted.WriteString(found)
			i += len(found) - 1
		default:
			w.literal.WriteByte(c)
		}
	}
	return nil
}

func (w *wordReader) flush() {
	text := w.literal.String()
	w.literal.Reset()
	w.key.WriteString(text)
	if text != "" && !plainWord.MatchString(text) {
		text = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	w.quoted.WriteString(text)
}
