package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 8 << 20

// readText returns a file's text, without a byte order mark and with LF line ends.
func readText(path string) (text string, modified time.Time, err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("cannot read the config file: %w", cause.Err)
		}
	}()
	file, err := os.Open(path)
	if err != nil {
		return "", modified, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", modified, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", modified, err
	}
	if len(data) > maxFileSize {
		return "", modified, fmt.Errorf("a config file holds at most %d MiB; check that this is the right file", maxFileSize>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), info.ModTime(), err
}

// Inside {...} the YAML scanner cuts ${NAME} at its braces and telegram:1001 at its colon. So these
// pass through it as Unicode noncharacters, one for one, which keeps every line and column.
const (
	maskedOpen  = "\uFDD0"
	maskedClose = "\uFDD1"
	maskedColon = "\uFDD2"
)

var (
	bracedName = regexp.MustCompile(`\$\{([^\s{}"',]*)\}`)
	unmask     = strings.NewReplacer(maskedOpen, "{", maskedClose, "}", maskedColon, ":").Replace
)

func mask(text string) string {
	const separators = " \t\n,[]{}\"'"
	text = bracedName.ReplaceAllString(text, "$$"+maskedOpen+"${1}"+maskedClose)
	var masked strings.Builder
	for i := range len(text) {
		if text[i] == ':' && i > 0 && i+1 < len(text) &&
			strings.IndexByte(separators, text[i-1]) < 0 && strings.IndexByte(separators, text[i+1]) < 0 {
			masked.WriteString(maskedColon)
		} else {
			masked.WriteByte(text[i])
		}
	}
	return masked.String()
}
