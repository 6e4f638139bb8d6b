// Package files is a resource that keeps text files in one folder.
package files

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

// Options says where the files are.
type Options struct {
	// Root is made on first use.
	Root string
	// PerChannel gives each tool.Scope its own folder under Root.
	PerChannel bool
}

// Resource implements tool.Resource. It never follows a symbolic link below its root,
// so the path that was checked is the path that is touched.
type Resource struct{ options Options }

// New does no I/O.
func New(options Options) *Resource { return &Resource{options} }

// Tools declares list, read, write and delete.
func (r *Resource) Tools() []tool.Spec {
	type properties = map[string]*jsonschema.Schema
	text := func() *jsonschema.Schema { return &jsonschema.Schema{Type: "string"} }
	offset := func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "integer", Minimum: new(0.0), Description: "next_offset of the previous page"}
	}
	object := func(p properties, required ...string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: p, Required: required, PropertyOrder: required}
	}
	kinds := map[string]policy.Kind{"path": policy.Path}
	return []tool.Spec{{
		Action: "list", Effect: policy.Read, Idempotent: true, Kinds: kinds,
		Description: "List a folder.",
		Schema:      object(properties{"path": {Type: "string", Default: json.RawMessage(`"."`)}, "offset": offset()}),
	}, {
		Action: "read", Effect: policy.Read, Idempotent: true, Kinds: kinds,
		Description: "Read a text file.",
		Schema:      object(properties{"path": text(), "offset": offset()}, "path"),
	}, {
		Action: "write", Effect: policy.Write, Idempotent: true, Mute: true, Private: r.options.PerChannel, Kinds: kinds,
		Description: "Create or replace a whole text file, making its folders.",
		Schema:      object(properties{"path": text(), "content": text()}, "path", "content"),
	}, {
		Action: "delete", Effect: policy.Risky, Mute: true, Kinds: kinds,
		Description: "Delete a file or an empty folder.",
		Schema:      object(properties{"path": text()}, "path"),
	}}
}

type arguments struct {
	Path    string `json:"path"`
	Offset  int64  `json:"offset"`
	Content string `json:"content"`
	mask    tool.Mask
}

// An action works on one name in an open folder. The root is the name "." in itself.
type action func(folder *os.Root, name string, args arguments) (any, error)

var actions = map[string]action{"list": list, "read": read, "write": write, "delete": remove}

// Call carries out one action. Its errors never show where the root is.
func (r *Resource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	act, ok := actions[call.Action]
	if !ok {
		return nil, tool.Errorf(tool.UnknownTool, "There is no action %q.", call.Action)
	}
	args := arguments{mask: call.Mask}
	if err := call.Decode(&args); err != nil {
		return nil, err
	}
	if args.Path = strings.Trim(args.Path, "/"); args.Path == "" {
		args.Path = "."
	}
	if !fs.ValidPath(args.Path) || args.Offset < 0 {
		return nil, tool.Errorf(tool.InvalidArguments, `The path must be free of ".." and the offset at least 0.`)
	}
	if ctx.Err() != nil {
		return nil, tool.Errorf(tool.Unavailable, "The call was stopped before it began.")
	}
	root, err := r.open(call.Scope)
	if err != nil {
		return nil, tool.Errorf(tool.Unavailable, "The files cannot be reached: %s.", cause(err))
	}
	defer root.Close()
	result, err := within(root, args.Path, call.Action == "write", func(folder *os.Root, name string) (any, error) {
		return act(folder, name, args)
	})
	if err != nil {
		return nil, explain(err, args.Path)
	}
	return tool.Encode(result), nil
}

func (r *Resource) open(scope tool.Scope) (*os.Root, error) {
	folder := r.options.Root
	if r.options.PerChannel && folder != "" {
		folder = filepath.Join(folder, scope.Folder())
	}
	if err := os.MkdirAll(folder, folderMode); err != nil {
		return nil, err
	}
	return os.OpenRoot(folder)
}

// refusal continues a sentence that starts with the path.
type refusal string

func (r refusal) Error() string { return string(r) }

// errUnsynced is the only outcome that is not definite.
var errUnsynced = errors.New("the change was made, but the disk did not confirm it")

func explain(err error, path string) error {
	if reason, ok := errors.AsType[refusal](err); ok {
		return tool.Errorf(tool.InvalidArguments, "%q %s.", path, reason)
	}
	switch {
	case errors.Is(err, errUnsynced):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return tool.Errorf(tool.NotFound, "%q does not exist.", path)
	}
	return tool.Errorf(tool.Failed, "%q: %s.", path, cause(err))
}

// cause is the system's reason alone, since the rest of an error names the host's path.
func cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "the file system refused"
}
