package documents

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestPlainText(t *testing.T) {
	for name, c := range map[string]struct {
		data, want string
		err        error
	}{
		"empty.txt":    {},
		"colour.log":   {data: "\x1b[31m错误\x1b[0m\r\n", want: "\x1b[31m错误\x1b[0m\r\n"},
		"excel.csv":    {data: "\xef\xbb\xbfa,é", want: "a,é"},
		"little.txt":   {data: "\xff\xfea\x00\x2d\x4e\x3d\xd8\x00\xde", want: "a中😀"},
		"big.txt":      {data: "\xfe\xff\x00a\x4e\x2d", want: "a中"},
		"latin1.csv":   {data: "caf\xe9 au lait", err: ErrEncoding},
		"mislabel.csv": {data: "\xef\xbb\xbfcaf\xe9 au lait", err: ErrEncoding},
		"utf32.txt":    {data: "\xff\xfe\x00\x00a\x00\x00\x00", err: ErrUnsupported},
		"report.docx":  {data: "PK\x03\x04\x14\x00\x06\x00\xff", err: ErrUnsupported},
		"huge.txt":     {data: strings.Repeat("a", MaxSize+1), err: ErrTooLarge},
		"login.PDF":    {data: "<html>Sign in</html>", err: ErrDamaged},
	} {
		if got, err := Text(t.Context(), name, "", []byte(c.data)); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, c.want, c.err)
		}
	}
}

// pdfOf writes a PDF whose pages all draw the content. Its font maps ~ to an emoji. It has no
// cross-reference table, which readers rebuild.
func pdfOf(pages int, content string) []byte {
	var packed, out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	const unicodes = "1 beginbfchar <7E> <D83DDE00> endbfchar"
	fmt.Fprintf(&out, "%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"+
		"3 0 obj <</Filter/FlateDecode/Length %d>> stream\n%s\nendstream endobj\n"+
		"4 0 obj <</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R>> endobj\n"+
		"5 0 obj <</Length %d>> stream\n%s\nendstream endobj\n", packed.Len(), packed.Bytes(), len(unicodes), unicodes)
	kids := ""
	for n := 6; n < 6+pages; n++ {
		fmt.Fprintf(&out, "%d 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 3 0 R/Resources<</Font<</F 4 0 R>>>>>> endobj\n", n)
		kids += fmt.Sprintf("%d 0 R ", n)
	}
	fmt.Fprintf(&out, "2 0 obj <</Type/Pages/Count %d/Kids[%s]>> endobj\ntrailer <</Root 1 0 R>>\n%%%%EOF", pages, kids)
	return out.Bytes()
}

func saying(text string) string { return "BT /F 12 Tf 14 TL 50 700 Td (" + text + ") Tj ET" }

// The fixtures were made with ReportLab (chinese, table), fpdf2, cairo and pypdf (locked, restricted).
func fixture(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".pdf")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPDF(t *testing.T) {
	const invoice = "[Page 1]\nInvoice für Zoë: 12 €\nSecond line"
	for name, c := range map[string]struct {
		data []byte
		want string
		err  error
	}{
		"pages in order":   {data: fixture(t, "chinese"), want: invoice + "\n\n[Page 2 has no text]\n\n[Page 3]\n季度报告：收入增长"},
		"table":            {data: fixture(t, "table"), want: "[Page 1]\nQuarterly report of the team\nItem Qty Price\nBolt 12 3.50"},
		"fpdf":             {data: fixture(t, "fpdf"), want: "[Page 1]\nПривет, мир\nΓειά σου κόσμε"},
		"cairo":            {data: fixture(t, "cairo"), want: "[Page 1]\nОтчёт за квартал\nOffice total 42"},
		"owner's password": {data: fixture(t, "restricted"), want: invoice},
		"hyphen":           {data: pdfOf(1, saying("a well-) Tj T* (known fact")), want: "[Page 1]\na well-known fact"},
		"emoji":            {data: pdfOf(1, saying("a ~ b")), want: "[Page 1]\na 😀 b"},
		"user's password":  {data: fixture(t, "locked"), err: ErrEncrypted},
		"cut short":        {data: fixture(t, "cairo")[:500], err: ErrDamaged},
		"empty":            {err: ErrDamaged},
		"scan":             {data: pdfOf(2, "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"), err: ErrScanned},
		"too many pages":   {data: pdfOf(MaxPages+1, saying("a")), err: ErrTooManyPages},
		"bomb":             {data: pdfOf(1, strings.Repeat("q ", 8<<20)+saying("a")), err: ErrTooComplex},
	} {
		if got, err := Text(t.Context(), "", "application/pdf", c.data); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, c.want, c.err)
		}
	}
}

func TestEndlessPDFIsStoppedAndTheNextIsRead(t *testing.T) {
	endless := pdfOf(MaxPages, strings.Repeat("q Q ", 4<<20))
	s := &sandbox{turn: make(chan struct{}, 1), timeLimit: 100 * time.Millisecond, keepFor: time.Hour}
	if _, err := s.read(t.Context(), endless); !errors.Is(err, ErrTooComplex) {
		t.Fatalf("got %v", err)
	}
	s.timeLimit, s.keepFor = time.Minute, time.Millisecond
	if got, err := s.read(t.Context(), pdfOf(1, saying("fine"))); got != "[Page 1]\nfine" {
		t.Fatalf("got %q, %v", got, err)
	}
	for loaded, giveUp := true, time.After(time.Minute); loaded; {
		select {
		case s.turn <- struct{}{}:
			loaded = s.pool != nil
			<-s.turn
		case <-giveUp:
			t.Fatal("the idle reader was kept")
		}
	}
}

func TestReadingEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := Text(ctx, "", "", pdfOf(MaxPages, strings.Repeat("q Q ", 1<<20))); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	select {
	case pdfs.turn <- struct{}{}:
		<-pdfs.turn
	case <-time.After(time.Minute):
		t.Fatal("the reader is still at work")
	}
}
