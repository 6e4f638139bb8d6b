// Package documents reads the text of the files that people send.
package documents

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize is the most bytes in a file, and in the text of a PDF.
	MaxSize = 32 << 20
	// MaxPages is the most pages in a PDF.
	MaxPages = 1000
)

// Refusal says why a file was not read, in words for the person who sent it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The reasons for refusing a file.
var (
	ErrTooLarge     = Refusal(fmt.Sprintf("This file is larger than %d MB.", MaxSize>>20))
	ErrUnsupported  = Refusal("This kind of file cannot be read. Send a PDF or UTF-8 text.")
	ErrEncoding     = Refusal("This file is not UTF-8 text. Save it as UTF-8 and send it again.")
	ErrEncrypted    = Refusal("This PDF is encrypted. Send a copy without a password.")
	ErrScanned      = Refusal("This PDF has no text, so it is probably a scan. Send its pages as images.")
	ErrDamaged      = Refusal("This PDF is damaged and cannot be read.")
	ErrTooManyPages = Refusal(fmt.Sprintf("This PDF has more than %d pages. Send a part of it.", MaxPages))
	ErrTooComplex   = Refusal("This PDF is damaged, or takes too much time or memory to read.")
)

// Text returns the text of a PDF, with "[Page N]" before each page, or of any file that is UTF-8,
// or UTF-16 with a byte order mark. The result is valid UTF-8 without NUL. The name and media type
// may be empty. The error is a Refusal or the context's, unless the PDF reader cannot start.
//
// PDFs are read one at a time. The first after a quiet spell takes a few seconds longer.
func Text(ctx context.Context, name, mediaType string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", ErrTooLarge
	}
	if bytes.HasPrefix(data, []byte("%PDF-")) || mediaType == "application/pdf" || strings.EqualFold(path.Ext(name), ".pdf") {
		return pdfs.read(ctx, data)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return "", ErrUnsupported
	case err != nil || !utf8.Valid(text):
		return "", ErrEncoding
	}
	return string(text), nil
}
