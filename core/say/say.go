// Package say words the gateway's own sentences, and makes other people's text safe to put in them.
// Sentences are Markdown, except on cards and in notes on clicks.
package say

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Lang is a language to speak in. The zero Lang is English.
type Lang string

// T returns a sentence, which is given in English and stays so if the catalogue lacks it.
func (l Lang) T(sentence string) string {
	if l != Chinese {
		return sentence
	}
	return cmp.Or(chinese()[sentence], sentence)
}

// F is T for a sentence with fmt's verbs in it.
func (l Lang) F(format string, args ...any) string { return fmt.Sprintf(l.T(format), args...) }

// Error is a refusal or a mistake whose wording is meant for the person who asked.
type Error struct {
	format string
	args   []any
}

// Literal is an argument of Errorf that is shown as it is, whatever markup it holds.
type Literal string

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{format, args} }

// In words the error in Markdown.
func (e *Error) In(l Lang) string { return e.word(l, Text) }

// Plain words the error for a reader who sees no markup applied.
func (e *Error) Plain(l Lang) string { return e.word(l, Line) }

func (e *Error) Error() string { return e.Plain("") }

func (e *Error) word(l Lang, show func(string) string) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		if text, ok := arg.(Literal); ok {
			args[i] = show(string(text))
		}
	}
	return l.F(e.format, args...)
}

// Text escapes text so that Markdown shows it as it is, on one line.
func Text(text string) string {
	var escaped strings.Builder
	for _, r := range Line(text) {
		if strings.ContainsRune("\\`*_~[]<>&|#", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// Code puts text, on one line, in a code span that it cannot close.
func Code[S ~string](text S) string {
	line := Line(string(text))
	if !strings.Contains(line, "`") {
		return "`" + line + "`"
	}
	fence := fenceFor(line, 2)
	return fence + " " + line + " " + fence
}

// Block puts text in a code block that it cannot close.
func Block(text string) string {
	fence := fenceFor(text, 3)
	return fence + "\n" + text + "\n" + fence
}

func fenceFor(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// Line joins text's lines and drops the control characters that could reorder or hide what is around it.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, strings.Join(strings.Fields(text), " "))
}

// Reveal writes each character that a reader would not see, or would take for a plain space, as JSON's \uXXXX.
func Reveal(text string) string {
	var shown strings.Builder
	for _, r := range text {
		const brailleBlank = '\u2800'
		if unicode.IsPrint(r) && r != brailleBlank && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

// Clip shortens text to at most limit characters, the last of which is then "…".
func Clip(text string, limit int) string {
	count := 0
	for i := range text {
		if count++; count == limit {
			if _, size := utf8.DecodeRuneInString(text[i:]); i+size < len(text) {
				return text[:i] + "…"
			}
		}
	}
	return text
}

// Time words an instant with its zone.
func Time(t time.Time, zone *time.Location) string { return t.In(zone).Format("2006-01-02 15:04 MST") }
