package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"unicode/utf8"
)

// JSON fills each %s of a format with a value as JSON. The fakes spell their answers out this way
// so that they share no types, and so no mistakes, with the adapters.
func JSON(format string, values ...any) json.RawMessage {
	written := make([]any, len(values))
	for i, value := range values {
		data, err := json.Marshal(value)
		if err != nil {
			panic(err)
		}
		written[i] = data
	}
	return fmt.Appendf(nil, format, written...)
}

// Pieces splits text into about three, between characters.
func Pieces(text string) (pieces []string) {
	for size := (len(text) + 2) / 3; text != ""; {
		end := min(size, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// Writer sends an answer, and keeps to its Reply's Hold and Cut. It ignores errors: the client may have left.
type Writer struct {
	http  http.ResponseWriter
	gone  <-chan struct{}
	reply Reply
	ended bool
}

// Whole sends an answer that is not a stream.
func (w *Writer) Whole(body json.RawMessage) {
	if w.hold(); w.ended {
		body = body[:len(body)/2]
	}
	_, _ = w.http.Write(body)
}

// Event sends an event of a stream, unless that was cut. The name may be empty.
func (w *Writer) Event(name string, data []byte) {
	if w.ended {
		return
	}
	w.http.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	if name != "" {
		fmt.Fprintf(w.http, "event: %s\n", name)
	}
	fmt.Fprintf(w.http, "data: %s\n\n", data)
}

// Text has send called for each piece of the reply's text. It must be called once in every stream.
func (w *Writer) Text(send func(piece string)) {
	for _, piece := range Pieces(w.reply.Text) {
		send(piece)
		_ = http.NewResponseController(w.http).Flush()
	}
	w.hold()
	for _, piece := range Pieces(w.reply.Rest) {
		send(piece)
	}
}

func (w *Writer) hold() {
	w.ended = w.reply.Cut
	if w.reply.Hold != nil {
		select {
		case <-w.reply.Hold:
		case <-w.gone:
			w.ended = true
		}
	}
}
