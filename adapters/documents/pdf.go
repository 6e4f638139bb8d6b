package documents

import (
	"errors"
	"fmt"
	"strings"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// PDFium ends lines with CRLF, and gives a hyphen that ends a line as U+0002 or U+FFFE.
var tidy = strings.NewReplacer("\r\n", "\n", "\x02", "-", "\ufffe", "-", "\x00", "")

// pdfText fails only with a Refusal.
func pdfText(reader pdfium.Pdfium, data []byte) (string, error) {
	opened, err := reader.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return "", refusalFor(err)
	}
	count, err := reader.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	switch {
	case err != nil || count.PageCount == 0:
		return "", ErrDamaged
	case count.PageCount > MaxPages:
		return "", ErrTooManyPages
	}
	var out strings.Builder
	anyText := false
	for index := range count.PageCount {
		text, err := pageText(reader, opened.Document, index)
		if err != nil {
			return "", refusalFor(err)
		}
		if out.Len()+len(text) > MaxSize {
			return "", ErrTooComplex
		}
		if text == "" {
			fmt.Fprintf(&out, "[Page %d has no text]\n\n", index+1)
			continue
		}
		anyText = true
		fmt.Fprintf(&out, "[Page %d]\n%s\n\n", index+1, text)
	}
	if !anyText {
		return "", ErrScanned
	}
	return strings.TrimSpace(out.String()), nil
}

// pageText takes the page in one call: GetPageText makes one for each character.
func pageText(reader pdfium.Pdfium, document references.FPDF_DOCUMENT, index int) (string, error) {
	page, err := reader.FPDFText_LoadPage(&requests.FPDFText_LoadPage{
		Page: requests.Page{ByIndex: &requests.PageByIndex{Document: document, Index: index}},
	})
	if err != nil {
		return "", err
	}
	chars, err := reader.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: page.TextPage})
	if err != nil {
		return "", err
	}
	text, err := reader.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: page.TextPage, Count: chars.Count})
	if err != nil {
		return "", err
	}
	_, err = reader.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: page.TextPage})
	return strings.TrimSpace(tidy.Replace(text.Text)), err
}

func refusalFor(err error) Refusal {
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return ErrEncrypted
	case errors.Is(err, pdferrors.ErrFormat), errors.Is(err, pdferrors.ErrFile), errors.Is(err, pdferrors.ErrPage):
		return ErrDamaged
	}
	return ErrTooComplex // PDFium traps when it runs out of memory.
}
