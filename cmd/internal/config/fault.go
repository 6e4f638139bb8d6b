package config

import (
	"fmt"
	"strings"
)

// Fault is one mistake in a config. Its Message never holds a secret.
type Fault struct {
	// File is empty for a fault in the environment.
	File string
	// Line is zero for a fault of the whole file.
	Line    int
	Message string
}

// String reads "deputy.yaml:12: message".
func (f Fault) String() string {
	switch {
	case f.File == "":
		return f.Message
	case f.Line == 0:
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

// Faults is the error of Load: all that is wrong, in line order.
type Faults []Fault

// Error gives each fault a line.
func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}
