package tool

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

type closable struct {
	declared
	answer chan struct{}
	closed bool
}

func (c *closable) Call(context.Context, Call) (json.RawMessage, error) {
	<-c.answer
	return nil, nil
}

func (c *closable) Close() error {
	c.closed = true
	return nil
}

func TestHeldClosesAfterItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resource := &closable{answer: make(chan struct{})}
		held := Hold(resource)
		go func() { _, _ = held.Call(t.Context(), Call{}) }()
		synctest.Wait()
		go func() { _ = held.Close() }()
		synctest.Wait()
		_, err := held.Call(t.Context(), Call{})
		if _, definite := errors.AsType[*Error](err); !definite || resource.closed {
			t.Errorf("with a call in hand: closed %v, a late call gets %v", resource.closed, err)
		}
		close(resource.answer)
		if synctest.Wait(); !resource.closed {
			t.Error("it was not closed")
		}
	})
}

func TestCatalogRefusesNamesThatAModelCannotTellApart(t *testing.T) {
	_, err := NewCatalog(map[string]Resource{"a": declared{{Action: "b_c"}}, "a_b": declared{{Action: "c"}}})
	if err == nil || !strings.Contains(err.Error(), `"a.b_c" and "a_b.c"`) {
		t.Errorf("got %v", err)
	}
	before, _ := NewCatalog(map[string]Resource{"a": declared{{Action: "old"}}, "a_b": declared{{Action: "c"}}})
	after, err := before.With("a", declared{}, []Spec{{Action: "b_c"}, {Action: "new"}})
	if err == nil || len(after.All()) != 2 || after.Get("a.new") == nil || after.Get("a_b.c") == nil || before.Get("a.old") == nil {
		t.Errorf("got %v, %v", after.Declared(), err)
	}
}
