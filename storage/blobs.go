package storage

import "errors"

// Blob is something too large for a prompt, which a model knows by its ID.
type Blob struct {
	ID    int64
	RunID RunID
	// Tool is the one whose result this is, if any.
	Tool      string
	MediaType string
	Data      []byte
	Labels
}

// AddBlob stores a blob and sets its ID.
func (tx *Tx) AddBlob(blob *Blob) error { return tx.write().Create(blob).Error }

// Blob returns a blob of a conversation, or nil.
func (tx *Tx) Blob(conversation ConversationID, id int64) (*Blob, error) {
	blob := &Blob{}
	err := tx.read().Joins("JOIN runs ON runs.id = run_id").Take(blob, "blobs.id = ? AND conversation_id = ?", id, conversation).Error
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return blob, err
}
