package tool

import (
	"errors"

	"deputy/policy"
)

// CheckFallback says why other cannot stand in for t. A run treats the two as one call,
// so whatever it may assume of t must hold for other.
func (t *Tool) CheckFallback(other *Tool) error {
	switch {
	case other == nil || other.Name == t.Name:
		return errors.New("it is not another tool")
	case t.Effect == policy.Read && other.Effect != policy.Read:
		return errors.New("it does more than read")
	case t.Effect != policy.Read && other.Effect == policy.Read:
		return errors.New("it only reads")
	case t.Effect != policy.Read && t.Spec.Idempotent && !other.Spec.Idempotent:
		return errors.New("it is not safe to repeat")
	case t.Spec.Search && !other.Spec.Search:
		return errors.New("it is not a search")
	}
	return nil
}
