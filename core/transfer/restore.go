package transfer

import (
	"deputy/memory"
	"deputy/storage"
)

// noSuccessor marks an entry as history until its successor is stored, or for good if that has expired.
const noSuccessor = -1

// restorer fills one partition.
type restorer struct {
	*importer
	partition storage.Partition
	// forgotten holds the digests that were tombstoned here before the import.
	forgotten map[string]bool
	// ids maps the file's ids to this gateway's, and history holds entries by their successor's id in the file.
	ids     map[int64]int64
	history map[int64][]*storage.Memory
}

func (m *importer) memory(f *File) error {
	r := &restorer{}
	return f.read(new(Header), func(p *page) error {
		partition, err := m.partition(p)
		if err != nil {
			return err
		}
		if partition != r.partition {
			r = &restorer{m, partition, map[string]bool{}, map[int64]int64{}, map[int64][]*storage.Memory{}}
			m.Tx.LockPartition(partition)
			tombstones, err := m.Tx.AllTombstones(partition)
			if err != nil {
				return err
			}
			for _, t := range tombstones {
				r.forgotten[t.Digest] = true
			}
		}
		for _, t := range p.Tombstones {
			m.Tx.AddTombstone(partition, storage.Tombstone(t))
		}
		return r.add(p.Entries)
	})
}

func (m *importer) partition(p *page) (storage.Partition, error) {
	switch {
	case p.Kind == storage.GlobalMemory:
		return storage.GlobalPartition(m.bot.ID), nil
	case p.Kind == storage.ResourceMemory:
		return storage.ResourcePartition(m.bot.ID, p.Resource), nil
	case p.Kind == storage.PersonMemory && p.Person != nil:
		id, err := m.person(p.Person)
		return storage.PersonPartition(m.bot.ID, id), err
	case p.Kind == storage.ChannelMemory:
		row, err := m.channel(p.Channel)
		if err != nil {
			return storage.Partition{}, err
		}
		return storage.ChannelPartition(m.bot.ID, row.ID), nil
	}
	return storage.Partition{}, errDamaged
}

// add stores the entries that an earlier import has not, and leaves the others as they now are.
func (r *restorer) add(entries []entry) error {
	type key struct {
		digest, id string
		at         int64
	}
	filter, present := everything, map[key]int64{}
	filter.Digests = []string{}
	for _, e := range entries {
		filter.Digests = append(filter.Digests, memory.Digest(e.Text))
	}
	stored, err := r.Tx.Memories(r.partition, filter)
	if err != nil {
		return err
	}
	for _, m := range stored {
		present[key{m.Digest, m.ExternalID, m.CreatedAt.UnixMicro()}] = m.ID
	}
	var fresh []entry
	for i, e := range entries {
		if id, ok := present[key{filter.Digests[i], e.ExternalID, e.CreatedAt.UnixMicro()}]; ok {
			r.ids[e.ID] = id
		} else if !r.forgotten[filter.Digests[i]] {
			fresh = append(fresh, e)
		}
	}
	// History goes in singly, or a text that came back later would be taken for its duplicate.
	for len(fresh) > 0 {
		n := 1
		for n < len(fresh) && fresh[0].SupersededBy == 0 && fresh[n].SupersededBy == 0 {
			n++
		}
		if err := r.store(fresh[:n]); err != nil {
			return err
		}
		fresh = fresh[n:]
	}
	return nil
}

// store takes either current entries or one that is history.
func (r *restorer) store(entries []entry) (err error) {
	batch := make([]*storage.Memory, len(entries))
	for i, e := range entries {
		if batch[i], err = r.local(e); err != nil {
			return err
		}
	}
	added, err := memory.Add(r.Tx, r.partition, batch...)
	if err != nil {
		return err
	}
	r.Entries += added
	if successor := entries[0].SupersededBy; successor != 0 && added == 1 {
		if batch[0].SupersededBy = r.ids[successor]; batch[0].SupersededBy == 0 {
			batch[0].SupersededBy, r.history[successor] = noSuccessor, append(r.history[successor], batch[0])
		}
		r.Tx.ReviseMemory(batch[0])
	}
	for i, e := range entries {
		r.ids[e.ID] = batch[i].ID
		for _, older := range r.history[e.ID] {
			older.SupersededBy = batch[i].ID
			r.Tx.ReviseMemory(older)
		}
		delete(r.history, e.ID)
	}
	return nil
}

// local gives an entry this gateway's ids.
func (m *importer) local(e entry) (*storage.Memory, error) {
	author, err := m.person(e.Author)
	if err != nil {
		return nil, err
	}
	where, err := m.channel(e.Channel)
	if err != nil {
		return nil, err
	}
	local := &storage.Memory{
		Text: e.Text, Topic: e.Topic, AuthorName: e.AuthorName, Source: e.Source, ExternalID: e.ExternalID,
		Labels: storage.Labels{AuthorID: author, ChannelID: where.ID, Outside: e.Outside, LocalOnly: e.LocalOnly},
		Pinned: e.Pinned, Confirmed: e.Confirmed, ExpiresAt: e.ExpiresAt, CreatedAt: e.CreatedAt,
	}
	if c := e.Conversation; c != nil {
		if where, err = m.channel(c.Channel); err != nil {
			return nil, err
		}
		local.ConversationID = storage.Scope{Bot: m.bot.ID, Channel: where.ID}.Conversation(c.Thread)
	}
	return local, nil
}
