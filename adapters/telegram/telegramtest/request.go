package telegramtest

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"deputy/core/chat"
)

// request is a call's parameters, whether they came in the query, a form or a JSON object.
type request struct {
	values   map[string][]string
	document *chat.File
}

func parseRequest(r *http.Request) (*request, error) {
	if err := r.ParseForm(); err != nil {
		return nil, err
	}
	req := &request{values: r.Form}
	switch kind := r.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "application/json"):
		body, err := io.ReadAll(r.Body)
		if err != nil || len(body) == 0 {
			return req, err
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(body, &fields); err != nil {
			return nil, err
		}
		for name, raw := range fields {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw)
			}
			r.Form.Set(name, text)
		}
	case strings.HasPrefix(kind, "multipart/form-data"):
		if err := r.ParseMultipartForm(2 * maxUpload); err != nil {
			return nil, err
		}
		if file, header, err := r.FormFile("document"); err == nil {
			defer file.Close()
			data, err := io.ReadAll(file)
			req.document = &chat.File{Name: header.Filename, Data: data}
			return req, err
		}
	}
	return req, nil
}

func (r *request) text(name string) string {
	if values := r.values[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (r *request) number(name string) int64 { return number(r.text(name)) }

// object decodes a parameter that holds JSON, if it is there.
func (r *request) object(name string, into any) error {
	if text := r.text(name); text != "" && json.Unmarshal([]byte(text), into) != nil {
		return badRequest("can't parse " + name + " JSON object")
	}
	return nil
}

// number is zero for what is not a number.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic("telegramtest: " + err.Error())
	}
	return data
}
