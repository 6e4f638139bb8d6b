package plugin

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"deputy/adapters/resources/httpapi"
	"deputy/core/tool"
	"deputy/policy"
)

func (t *Tool) request(given policy.Args) (httpapi.Request, error) {
	args := policy.Args{}
	for name, schema := range t.Schema.Properties {
		args[name] = schema.Default
	}
	maps.Copy(args, given)
	request := httpapi.Request{Method: t.Method, Query: url.Values{}, Header: http.Header{}, Change: t.Effect != policy.Read}
	maps.Copy(request.Header, t.Header)
	for name, text := range t.Query {
		request.Query[name] = texts(text.fill(args))
	}
	position, err := t.Paging.position(args)
	if err != nil {
		return request, err
	}
	body := t.Body
	if object, ok := body.(Object); ok {
		object = maps.Clone(object)
		for name, value := range position {
			object[name] = Constant(value)
		}
		body = object
	} else {
		for name, value := range position {
			request.Query[name] = texts(value)
		}
	}
	if body != nil {
		if request.Body = body.fill(args); request.Body == nil {
			request.Body = []byte("{}")
		}
	}
	request.Path, err = t.path(args)
	return request, err
}

// path escapes each value, and refuses one that a server could read as another place.
func (t *Tool) path(args policy.Args) (path string, err error) {
	path = t.Path.Replace(func(slot Slot) string {
		value := strings.Join(texts(args[slot.Argument]), ",")
		if t.Kinds[slot.Argument] == policy.Path {
			// To a grant these slashes make no difference, and "." is the root.
			if value = strings.Trim(value, "/"); slot.Filter == AsPath && (value == "." || value == "") && strings.HasSuffix(string(t.Path), "{"+slot.Argument+"|path}") {
				return ""
			}
		}
		segments := strings.Split(value, "/")
		if !httpapi.Plain(value) || slices.Contains(segments, "") {
			err = tool.Errorf(tool.InvalidArguments, `%s must be plain: not empty, with no %% ; ? # \ or "..", and no space or slash around it.`, slot.Argument)
		}
		if slot.Filter != AsPath {
			return url.PathEscape(value)
		}
		for i, segment := range segments {
			segments[i] = url.PathEscape(segment)
		}
		return strings.Join(segments, "/")
	})
	return path, err
}
