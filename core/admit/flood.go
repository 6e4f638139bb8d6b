package admit

import (
	"time"

	"deputy/core/chat"
	"deputy/core/quota"
	"deputy/storage"
)

// One account may start this many runs at once, and then this many a minute.
const requestBurst, requestsPerMinute = 3000, 600

// flood holds what each account has left, on the one node that it reaches.
type flood struct{ requests, refusals quota.Quota[chat.Account] }

func newFlood() *flood {
	return &flood{
		requests: quota.Quota[chat.Account]{Burst: requestBurst, Every: time.Minute / requestsPerMinute},
		refusals: quota.Quota[chat.Account]{Burst: 1, Every: time.Minute},
	}
}

// request starts a run unless the author has asked too much. They are told so once a minute, as more would flood the chat in turn.
func (f *flood) request(a *arrival) error {
	account := a.account
	if f.requests.Has(account) {
		a.tx.AfterCommit(func() { // Deliveries that fail while the database is away cost nothing, and nor do those that come again.
			if !a.repeated {
				f.requests.Spend(account)
			}
		})
		return a.request()
	}
	if !f.refusals.Has(account) {
		a.tx.Ignore(a.row(storage.Ignored))
		return nil
	}
	f.refusals.Spend(account)
	return a.refuse(a.lang.F("You are sending more than %d messages a minute. I am skipping this one, and others past that rate. Commands still work.", requestsPerMinute))
}
