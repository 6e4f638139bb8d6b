package route

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"hash"
	"strings"

	"deputy/core/model"
)

// A placeholder, such as masked-email-kqzvbnrtwpxa, needs no escaping in JSON, Markdown or a URL.
const (
	placeholderPrefix = "masked-"
	hashLetters       = 12
	maxPlaceholder    = len(placeholderPrefix+email+"-") + hashLetters
)

// masker hides the personal data of one request and restores it in the answer. It knows only that
// request's values, so a placeholder from elsewhere reveals nothing.
type masker struct {
	mac    hash.Hash
	values map[string]string // by placeholder
}

func newMasker(key []byte) *masker {
	return &masker{mac: hmac.New(sha256.New, key), values: map[string]string{}}
}

// Masks reports whether personal data is hidden from the model.
func (m *Model) Masks() bool { return m.Mask && !m.Local }

// Masked returns a request with its personal data hidden as it is from the named model. If there is none, the placeholders have other letters.
func (r *Router) Masked(name string, request model.Request) model.Request {
	var key []byte
	if m := r.Get(name); m != nil {
		key = m.MaskKey
	}
	return newMasker(key).mask(request)
}

func (k *masker) mask(request model.Request) model.Request {
	request.System = k.hide(request.System)
	request.Messages = mapMessages(request.Messages, eachText(k.hide))
	return request
}

func (k *masker) complete(ctx context.Context, to model.Model, request model.Request) (model.Response, error) {
	request = k.mask(request)
	if len(k.values) == 0 {
		return to.Complete(ctx, request)
	}
	if request.OnText != nil {
		request.OnText = k.stream(request.OnText)
	}
	response, err := to.Complete(ctx, request)
	response.Message = mapMessages([]model.Message{response.Message}, eachText(k.restore))[0]
	return response, err
}

// eachText applies change to a part's text, arguments or result, leaving the original as it is.
func eachText(change func(string) string) func(model.Part) model.Part {
	return func(part model.Part) model.Part {
		part.Text = change(part.Text)
		if part.Call != nil {
			part.Call = new(*part.Call)
			part.Call.Arguments = change(part.Call.Arguments)
		}
		if part.Result != nil {
			part.Result = new(*part.Result)
			part.Result.Content = change(part.Result.Content)
		}
		return part
	}
}

func (k *masker) hide(text string) string {
	var out strings.Builder
	done, isJSON := 0, false
	for found := range personalData(text) {
		if done == 0 {
			isJSON = strings.ContainsAny(text, "{[") && json.Valid([]byte(text))
		}
		placeholder := k.placeholder(found.kind, text[found.start:found.end])
		if isJSON && !found.quoted {
			placeholder = `"` + placeholder + `"` // It takes the place of a JSON number.
		}
		out.WriteString(text[done:found.start])
		out.WriteString(placeholder)
		done = found.end
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

func (k *masker) placeholder(of kind, value string) string {
	k.mac.Reset()
	k.mac.Write([]byte(value))
	letters := k.mac.Sum(nil)[:hashLetters]
	for i, b := range letters {
		letters[i] = 'a' + b%26
	}
	placeholder := placeholderPrefix + string(of) + "-" + string(letters)
	k.values[placeholder] = value
	return placeholder
}

func (k *masker) restore(text string) string {
	var out strings.Builder
	k.restoreTo(&out, text, len(text))
	return out.String()
}

// restoreTo restores text up to limit, or to the end of a placeholder that starts before it, and
// returns how far it got.
func (k *masker) restoreTo(out *strings.Builder, text string, limit int) int {
	done := 0
	for at := 0; at < limit; at++ {
		if value, length := k.valueAt(text[at:]); length > 0 {
			out.WriteString(text[done:at])
			out.WriteString(value)
			done = at + length
			at = done - 1
		}
	}
	limit = max(limit, done)
	out.WriteString(text[done:limit])
	return limit
}

// valueAt looks up the placeholder that text starts with, which may open a sentence with a capital.
func (k *masker) valueAt(text string) (value string, length int) {
	if !hasPrefixFold(text, placeholderPrefix) {
		return "", 0
	}
	length = strings.IndexByte(text[len(placeholderPrefix):min(len(text), maxPlaceholder)], '-')
	length += len(placeholderPrefix) + 1 + hashLetters
	if value, ok := k.values[strings.ToLower(text[:min(length, len(text))])]; ok {
		return value, length
	}
	return "", 0
}

// stream restores only what is new in each call, and holds back what may be half a placeholder.
func (k *masker) stream(onText func(string)) func(string) {
	var out strings.Builder
	done := 0
	return func(soFar string) {
		if len(soFar) < done {
			out.Reset()
			done = 0
		}
		fresh := soFar[done:]
		limit := max(0, len(fresh)-maxPlaceholder+1)
		for limit < len(fresh) && !hasPrefixFold(placeholderPrefix, fresh[limit:]) && !hasPrefixFold(fresh[limit:], placeholderPrefix) {
			limit++
		}
		if restored := k.restoreTo(&out, fresh, limit); restored > 0 {
			done += restored
			onText(out.String())
		}
	}
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
