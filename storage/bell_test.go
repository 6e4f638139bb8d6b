package storage

import "testing"

func TestABellTellsOfAChangeFromBeforeItListened(t *testing.T) {
	a, b := pair(t)
	unmade := Room{Person: 1, Bot: 1}
	room, bell := Room{Channel: 1, Person: 1, Bot: 1}, a.Bell()
	check(t, b.Do(t.Context(), func(tx *Tx) error {
		tx.AddRoom(room)
		tx.stir(room)
		return nil
	}))
	current := room
	current.Revision++
	for read, want := range map[*Room]bool{&unmade: true, &room: true, &current: false, {Person: 1, Bot: 2}: false} {
		next, err := bell.Next(t.Context(), *read)
		check(t, err)
		changed := false
		select {
		case <-next:
			changed = true
		default:
		}
		if changed != want {
			t.Errorf("%+v has changed: %t, want %t", *read, changed, want)
		}
	}
}
