package view

import (
	"slices"
	"time"

	"deputy/core/host"
	"deputy/core/sense"
	"deputy/policy"
	"deputy/storage"
)

// Days is how far back the overview goes.
const Days = 14

// Overview is how things stand. Health and Traffic are for admins; anyone else's spending is their own.
type Overview struct {
	Health []host.Health
	Days   []Day
	Runs   []Run
	Places Places
}

// Day is one day's use.
type Day struct {
	Date   time.Time
	Tokens int64
	Cost   policy.Money
	storage.Traffic
}

// Overview returns it.
func (v View) Overview() (o Overview, err error) {
	if o.Days, err = v.days(); err != nil {
		return o, err
	}
	if o.Runs, _, err = v.runs(storage.RunFilter{Limit: 6}); err != nil {
		return o, err
	}
	if v.Actor.Admin {
		o.Health, err = sense.Parts(v.Tx, v.Host)
	} else {
		o.Places, err = v.served(storage.SeatFilter{}, placesShown)
	}
	return o, err
}

func (v View) days() ([]Day, error) {
	now := time.Now().In(v.Host.Setup().Timezone)
	bounds, days := make([]time.Time, Days+1), make([]Day, Days)
	for i := range bounds {
		bounds[i] = time.Date(now.Year(), now.Month(), now.Day()-Days+1+i, 0, 0, 0, 0, now.Location())
	}
	only, traffic := storage.Subject{PersonID: v.Actor.ID}, make([]storage.Traffic, Days)
	var err error
	if v.Actor.Admin {
		only = storage.Subject{}
		if traffic, err = v.Tx.Traffic(bounds); err != nil {
			return nil, err
		}
	}
	spent, err := v.Tx.Spending(bounds[0].Format(time.DateOnly), now.Format(time.DateOnly), storage.PerDay, only)
	for i := range days {
		days[i] = Day{Date: bounds[i], Traffic: traffic[i]}
		if j := slices.IndexFunc(spent, func(s storage.Spending) bool { return s.Name == bounds[i].Format(time.DateOnly) }); j >= 0 {
			days[i].Tokens, days[i].Cost = spent[j].Input+spent[j].Output, spent[j].Cost
		}
	}
	return days, err
}
