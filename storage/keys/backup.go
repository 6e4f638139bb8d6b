package keys

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Set is keys that were kept apart from a backup.
type Set []key

// Match finds the key for each mark among the lines that Ring.Environment gave, however they have been
// quoted or annotated since. Only a key's mark tells it apart, so older keys may stand in the same text.
func Match(lines string, marks map[Kind]Mark) (set Set, err error) {
	for _, kind := range slices.Sorted(maps.Keys(marks)) {
		k, err := match(lines, kind, marks[kind])
		if err != nil {
			return nil, err
		}
		set = append(set, k)
	}
	return set, nil
}

func match(lines string, kind Kind, mark Mark) (key, error) {
	err := fmt.Errorf("%w: it does not hold the %s key that was in force when the backup was made", ErrMissing, kind)
	assignment := regexp.MustCompile(kind.Variable() + `[ \t]*[=:][ \t]*["']?([A-Za-z0-9+/=]*)`)
	for _, found := range assignment.FindAllStringSubmatch(lines, -1) {
		if k, ok := parse(kind, found[1]); !ok {
			err = fmt.Errorf("%w: %s should be %d bytes in base64", ErrMissing, kind.Variable(), keyBytes)
		} else if bytes.Equal(k.mark(), mark) {
			return k, nil
		}
	}
	return key{}, err
}

// Keep writes keys into the key directory, beside any that are there.
func (r *Ring) Keep(set Set) error {
	for _, k := range set {
		if err := r.save(k); err != nil {
			return fmt.Errorf("write the %s key: %w", k.kind, err)
		}
	}
	return nil
}

// Has fails unless this node has the key for each mark.
func (r *Ring) Has(marks map[Kind]Mark) error {
	for kind, mark := range marks {
		if _, err := r.find(kind, mark); err != nil {
			return err
		}
	}
	return nil
}
