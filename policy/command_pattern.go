package policy

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// commandPattern matches one stage, word by word.
type commandPattern struct {
	unindexed
	words []wordPattern
	// repeats is a final "...": the last word may come any number of times more.
	// open is a final "**": anything at all may follow.
	repeats, open bool
}

func compileCommand(text string) (pattern, error) {
	if text == logsSet {
		return logCommands{}, nil
	}
	stages, err := readPipeline(text)
	switch {
	case err != nil:
		return nil, err
	case len(stages) > 1:
		return nil, errors.New("is a pipeline: list each of its commands as a pattern of its own")
	case strings.HasPrefix(text, "@"):
		return nil, errors.New("is no ready set: there is " + logsSet)
	}
	keys := stages[0].keys
	last := keys[len(keys)-1]
	p := commandPattern{repeats: last == "..." && len(keys) > 2, open: last == anyRun+anyRun}
	if p.repeats || p.open {
		keys = keys[:len(keys)-1]
	}
	for _, key := range keys {
		switch {
		case key == "..." || key == anyRun+anyRun:
			return nil, errors.New(`may have "**" only at its end, and "..." only at its end after an argument`)
		case strings.Contains(key, anyOne):
			return nil, errors.New("must not contain an unquoted ? or [: the wildcards are * and **")
		}
		p.words = append(p.words, newWordPattern(key))
	}
	return p, nil
}

func (p commandPattern) match(key string) bool {
	words, last := strings.Split(key, betweenWords), len(p.words)-1
	if len(words) <= last || len(words) > last+1 && !p.repeats && !p.open {
		return false
	}
	for i, word := range words {
		if i > last && p.open {
			break
		}
		// A glob becomes any number of words and would shift the later ones, so it fits only at the end.
		w := p.words[min(i, last)]
		several := i >= last && (p.repeats || p.open || w.key != anyRun && slices.Contains(readers, words[0]))
		if !w.match(word) || isGlob(word) && !several {
			return false
		}
	}
	return true
}

// readers do the same to several files as to one, so a glob may stand for the file that ends their pattern.
var readers = []string{"cat", "grep", "head", "ls", "tail", "wc", "zcat", "zgrep"}

// catch takes in the same program, from any folder, if each argument of the pattern may be among its own.
func (p commandPattern) catch(key string) bool {
	words := strings.Split(key, betweenWords)
	return p.everything() || newWordPattern(path.Base(p.words[0].key)).resembles(path.Base(words[0])) &&
		every(p.words[1:], func(w wordPattern) bool { return slices.ContainsFunc(words[1:], w.resembles) })
}

func (p commandPattern) everything() bool { return len(p.words) == 0 }

// wordPattern matches one word. Alone, a star is any word; beside text it stays within a folder, which two stars do not.
type wordPattern struct {
	key string
	// expression is nil when the pattern has no star.
	expression *regexp.Regexp
}

var (
	wordStars = strings.NewReplacer(anyRun+anyRun, `.*`, anyRun, `[^/]*`)
	// dotDot finds ".." as a step of a path, also after an option, and the globs such as ".*" that expand to it.
	dotDot = regexp.MustCompile(`(^|[/=:,]|^-\w+)\.(\x01*[.\x02]\x01*|\x01+)(/|$)`)
)

func newWordPattern(key string) wordPattern {
	switch {
	case key == anyRun:
		return wordPattern{key, regexp.MustCompile(``)}
	case isGlob(key):
		return wordPattern{key, regexp.MustCompile("^" + wordStars.Replace(regexp.QuoteMeta(key)) + "$")}
	}
	return wordPattern{key: key}
}

func isGlob(word string) bool { return strings.ContainsAny(word, wildcards) }

// match holds for a glob if it does for all that the glob could expand to, since only a star matches a wildcard's mark.
func (w wordPattern) match(word string) bool {
	if w.expression == nil {
		return word == w.key
	}
	mayBeOption := strings.IndexAny(word, "-"+wildcards) == 0
	return (!mayBeOption || w.key[0] == '-') && !dotDot.MatchString(word) && w.expression.MatchString(word)
}

// resembles reports that a word could be, or expand to, one that the pattern is about.
func (w wordPattern) resembles(word string) bool {
	loose := glob(strings.Split(w.key, anyRun))
	clean := path.Clean(word)
	if at := strings.IndexAny(clean, wildcards); at >= 0 {
		return dotDot.MatchString(word) || !prefixesDiffer(loose, glob{clean[:at]})
	}
	return loose.match(word) || loose.match(clean)
}
