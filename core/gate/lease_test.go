package gate

import (
	"errors"
	"testing"
	"time"

	"deputy/core/host"
	"deputy/core/secret"
	"deputy/core/tool"
	"deputy/storage"
	"deputy/storage/lease"
)

func TestNoResourceIsCalledOnceTheLeaseHasRunOut(t *testing.T) {
	v := Verdict{tool: &tool.Tool{Resource: careless{}}, setup: &host.Setup{}, trail: &trail{}, run: &storage.Run{}}
	ctx := lease.New(time.Now(), func() {}).Cover(t.Context()) // Nothing has cancelled it yet.
	if result, err := v.try(ctx, nil, secret.Loan{Mask: tool.NewMask("")}); !errors.Is(err, lease.ErrLapsed) {
		t.Errorf("the call gives %s, %v", result.Data, err)
	}
}
