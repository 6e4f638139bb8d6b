package policy

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// logsSet is the command pattern for reading logs: no file outside logFolder, and no flag that writes or executes.
const (
	logsSet   = "@logs"
	logFolder = "/var/log"
)

// usage is what one program of the set may be given. Whatever is not listed is refused.
type usage struct {
	// switches and valued are the letters of the options without and with a value.
	switches, valued string
	// long lists the long options. One that takes a value ends in "=".
	long     string
	operands operands
}

type operands int

const (
	noOperands operands = iota
	// anyLogs may be none, for standard input. someLogs may not, as that would mean the working folder.
	anyLogs
	someLogs
	searchThenLogs
	journalFields
)

const digits = "0123456789"

var logUsages = map[string]usage{
	"cat":   {"AbEnsTv", "", "number", anyLogs},
	"cut":   {"s", "bcdf", "delimiter= fields= characters=", anyLogs},
	"df":    {"ahHiklPT", "tx", "human-readable inodes total", anyLogs},
	"dmesg": {"kTtx", "l", "ctime level=", noOperands},
	"du":    {"achkms", "d", "human-readable summarize max-depth=", someLogs},
	"free":  {"bghkmtw", "", "human", noOperands},
	"grep": {"acEFGHhIiLlnoPqrsvwx" + digits, "ABCem", "count extended-regexp fixed-strings ignore-case invert-match line-buffered " +
		"line-number only-matching text color=never regexp= max-count= context= after-context= before-context= include= exclude=", searchThenLogs},
	"head": {"qv" + digits, "cn", "lines= bytes=", anyLogs},
	"journalctl": {"abefklqrx" + digits, "gnopStUu", "no-pager no-hostname utc reverse follow quiet dmesg boot catalog all full system user " +
		"list-boots disk-usage unit= user-unit= identifier= priority= since= until= lines= output= grep= facility=", journalFields},
	"ls":     {"1AadFhilnRrSst", "", "all human-readable full-time color=never sort= time-style=", someLogs},
	"sort":   {"bdfghMnrsuV", "kt", "numeric-sort human-numeric-sort reverse unique key= field-separator=", anyLogs},
	"stat":   {"t", "c", "format=", someLogs},
	"tac":    {"", "", "", anyLogs},
	"tail":   {"Ffqv" + digits, "cn", "follow lines= bytes=", anyLogs},
	"uniq":   {"cdiu", "fsw", "count repeated unique ignore-case", noOperands}, // its second operand is written to
	"uptime": {"ps", "", "pretty since", noOperands},
	"wc":     {"cLlmw", "", "lines words bytes", anyLogs},
	"zcat":   {"f", "", "", anyLogs},
	"zgrep":  {"acEFHhilnovwx", "ABCem", "", searchThenLogs},
}

var (
	logFile      = newWordPattern(logFolder + "/" + anyRun + anyRun)
	journalField = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*=[^\x01\x02]*$`)
	// negative is the only value that may start with a dash, since a program may find its value optional.
	negative = regexp.MustCompile(`^-\d+(s|m|min|h|d)?$`)
)

type logCommands struct{ unindexed }

func (logCommands) everything() bool { return false }

func (logCommands) catch(key string) bool {
	name, _, _ := strings.Cut(key, betweenWords)
	_, listed := logUsages[path.Base(name)]
	return listed
}

func (logCommands) match(key string) bool {
	words := strings.Split(key, betweenWords)
	u, listed := logUsages[words[0]]
	options, rest, ok := u.split(words[1:])
	if !listed || !ok {
		return false
	}
	switch u.operands {
	case noOperands:
		return len(rest) == 0
	case journalFields:
		return every(rest, journalField.MatchString)
	case searchThenLogs:
		if !slices.Contains(options, "e") && !slices.Contains(options, "regexp") {
			if len(rest) == 0 || isGlob(rest[0]) {
				return false
			}
			rest = rest[1:]
		}
	}
	needsFile := u.operands == someLogs || u.operands == searchThenLogs && slices.Contains(options, "r")
	return (len(rest) > 0 || !needsFile) && every(rest, func(word string) bool { return word == logFolder || logFile.match(word) })
}

// split reads arguments as getopt does, into the names of the options and the operands.
func (u usage) split(words []string) (options, rest []string, ok bool) {
	for i := 0; i < len(words); i++ {
		if words[i] == "--" && len(rest) == 0 {
			return options, words[i+1:], true
		}
		if !strings.HasPrefix(words[i], "-") {
			rest = append(rest, words[i])
			continue
		}
		names, wantsValue := u.option(words[i])
		if options = append(options, names...); names == nil || isGlob(words[i]) {
			return nil, nil, false
		}
		if !wantsValue {
			continue
		}
		if i++; i == len(words) || isGlob(words[i]) || strings.HasPrefix(words[i], "-") && !negative.MatchString(words[i]) {
			return nil, nil, false
		}
		// Some systems stop reading options at the first operand, and would open this value as a file.
		if len(rest) > 0 && u.operands != journalFields && strings.Trim(words[i], digits) != "" {
			return nil, nil, false
		}
	}
	return options, rest, true
}

// option returns the options in one word, or nil if any is not allowed, and whether the next word is a value.
func (u usage) option(word string) (names []string, wantsValue bool) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, _, attached := strings.Cut(long, "=")
		allowed := strings.Fields(u.long)
		if valued := slices.Contains(allowed, name+"="); valued || slices.Contains(allowed, long) {
			return []string{name}, valued && !attached
		}
		return nil, false
	}
	for i, letter := range word[1:] {
		if names = append(names, string(letter)); strings.ContainsRune(u.valued, letter) {
			return names, i+2 == len(word)
		}
		if !strings.ContainsRune(u.switches, letter) {
			return nil, false
		}
	}
	return names, false
}

// spellLogs says what the set holds, in no particular language.
func spellLogs() string {
	return logsSet + " (" + strings.Join(slices.Sorted(maps.Keys(logUsages)), ", ") + "; " + logFolder + "/**)"
}
