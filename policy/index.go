package policy

import (
	"iter"
	"slices"
)

// index finds the items filed under any prefix of a key, with one look-up for each length of prefix.
type index[T any] struct {
	items   map[string][]T
	lengths []int // ascending
}

func (x *index[T]) add(prefix string, item T) {
	if x.items == nil {
		x.items = map[string][]T{}
	}
	x.items[prefix] = append(x.items[prefix], item)
	if i, found := slices.BinarySearch(x.lengths, len(prefix)); !found {
		x.lengths = slices.Insert(x.lengths, i, len(prefix))
	}
}

func (x *index[T]) find(key string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, length := range x.lengths {
			if length > len(key) {
				return
			}
			for _, item := range x.items[key[:length]] {
				if !yield(item) {
					return
				}
			}
		}
	}
}
