package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/policy"
)

// Tool is a declared tool, ready to parse calls. It is read-only and safe for concurrent use.
type Tool struct {
	policy.Tool
	Spec Spec
	// Resource is nil for a bot's own tools.
	Resource Resource
	// SchemaJSON is Spec.Schema as a model is shown it.
	SchemaJSON json.RawMessage

	resolved *jsonschema.Resolved
}

// New checks a declaration. name is the tool's full name. A nil schema means no arguments.
func New(name string, spec Spec, resource Resource) (*Tool, error) {
	t := &Tool{Tool: policy.Tool{Name: name, Effect: spec.Effect, Kinds: spec.Kinds, Private: spec.Private, Destination: spec.destination()}, Spec: spec, Resource: resource}
	if err := t.prepare(); err != nil {
		return nil, fmt.Errorf("tool %q: %w", name, err)
	}
	return t, nil
}

// Usage lists the tool's arguments as they are typed after /run, the required ones first.
func (t *Tool) Usage() (words []string) {
	if t.Spec.Schema == nil {
		return nil
	}
	for _, name := range t.Spec.Schema.Required {
		words = append(words, name+"=…")
	}
	for _, name := range slices.Sorted(maps.Keys(t.Spec.Schema.Properties)) {
		if !slices.Contains(t.Spec.Schema.Required, name) {
			words = append(words, "["+name+"=…]")
		}
	}
	return words
}

// word is a resource's name, or a part of a tool's between dots.
var word = regexp.MustCompile(`^[\pL\pN_-]+$`)

func (t *Tool) prepare() (err error) {
	for part := range strings.SplitSeq(t.Name, ".") {
		if !word.MatchString(part) {
			return errors.New("a name is letters, digits, _ and -, in parts joined by dots")
		}
	}
	schema := jsonschema.Schema{Type: "object"}
	if t.Spec.Schema != nil {
		schema = *t.Spec.Schema
	}
	if schema.Type != "object" {
		return errors.New("the schema must describe an object")
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	t.Spec.Schema = &schema
	for arg, kind := range t.Kinds {
		if !kind.Known() {
			return fmt.Errorf("argument %q has the unknown kind %q", arg, kind)
		}
		if head, _, _ := strings.Cut(arg, "."); schema.Properties[arg] == nil && schema.Properties[head] == nil {
			return fmt.Errorf("argument %q has a kind but is not in the schema", arg)
		}
	}
	if t.Destination != "" && t.Kinds[t.Destination] == "" {
		return fmt.Errorf("the destination %q has no kind", t.Destination)
	}
	if t.resolved, err = schema.Resolve(nil); err != nil {
		return err
	}
	t.SchemaJSON, err = json.Marshal(&schema)
	return err
}

// Catalog is the tools of all resources. It is read-only and safe for concurrent use.
type Catalog struct {
	resources map[string]Resource
	byName    map[string]*Tool
	sorted    []*Tool
}

// NewCatalog names each tool "resource.action".
func NewCatalog(resources map[string]Resource) (c *Catalog, err error) {
	c = &Catalog{}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		// With a dot in it, a resource would fall under another's "name.*".
		if !word.MatchString(name) {
			return nil, fmt.Errorf("resource %q: a name is letters, digits, _ and -", name)
		}
		if c, err = c.With(name, resources[name], resources[name].Tools()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// With returns a catalog in which one resource has these tools and no others.
// It returns one even with an error, which says what it has left out.
func (c *Catalog) With(name string, resource Resource, specs []Spec) (next *Catalog, faults error) {
	next = &Catalog{resources: map[string]Resource{}, byName: map[string]*Tool{}}
	maps.Copy(next.resources, c.resources)
	next.resources[name] = resource
	// Model APIs allow no dot in a name, so two that differ only in "." and "_" would be one.
	taken := map[string]string{}
	add := func(t *Tool) error {
		wire := strings.ReplaceAll(t.Name, ".", "_")
		if other, ok := taken[wire]; other == t.Name {
			return fmt.Errorf("tool %q is declared twice", t.Name)
		} else if ok {
			return fmt.Errorf("the tools %q and %q are both %s to a model; rename a resource", other, t.Name, wire)
		}
		taken[wire], next.byName[t.Name], next.sorted = t.Name, t, append(next.sorted, t)
		return nil
	}
	for _, t := range c.sorted {
		if !strings.HasPrefix(t.Name, name+".") {
			_ = add(t) // These were together before.
		}
	}
	for _, spec := range specs {
		t, err := New(name+"."+spec.Action, spec, resource)
		if err == nil {
			err = add(t)
		}
		faults = errors.Join(faults, err)
	}
	slices.SortFunc(next.sorted, func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	return next, faults
}

// Resources returns the resources by name.
func (c *Catalog) Resources() map[string]Resource { return maps.Clone(c.resources) }

// Remotes returns the resources whose tools are known only after connecting.
func (c *Catalog) Remotes() map[string]Remote {
	remotes := map[string]Remote{}
	for name, resource := range c.resources {
		if held, ok := resource.(*Held); ok {
			resource = held.Resource
		}
		if remote, ok := resource.(Remote); ok {
			remotes[name] = remote
		}
	}
	return remotes
}

// Get returns nil if there is no such tool.
func (c *Catalog) Get(name string) *Tool { return c.byName[name] }

// All returns the tools sorted by name.
func (c *Catalog) All() []*Tool { return slices.Clone(c.sorted) }

// Declared is All as the permission engine sees it.
func (c *Catalog) Declared() []policy.Tool {
	tools := make([]policy.Tool, len(c.sorted))
	for i, t := range c.sorted {
		tools[i] = t.Tool
	}
	return tools
}

// destination is the declared one, or else a read's first URL: whoever calls an argument a URL need not also say that it leads somewhere.
func (s Spec) destination() string {
	if s.Destination == "" && s.Effect == policy.Read {
		for _, name := range slices.Sorted(maps.Keys(s.Kinds)) {
			if s.Kinds[name] == policy.URL {
				return name
			}
		}
	}
	return s.Destination
}
