package route

import (
	"context"
	"time"

	"deputy/core/model"
)

const (
	bytesPerToken = 3
	// outputReserve is the most tokens kept for the answer. Small windows keep a quarter.
	outputReserve = 16_000
	unknownRoom   = 300_000
	// minRoom is the least that overflows can bring a room down to.
	minRoom = 4_000
	// maxShrinks is enough to get from unknownRoom to minRoom.
	maxShrinks = 7
	// A learned room doubles this often, in steps so that prompts keep their prefix in between.
	forgetEvery = time.Hour

	imageSize = 4_000
	// frameSize stands for what a provider wraps around a message, call, result or tool.
	frameSize = 16
)

// Size measures a request in the bytes that room is counted in. It is additive: each message adds
// its [SizeOf].
func Size(request model.Request) int {
	size := len(request.System) + SizeOf(request.Messages...)
	for _, tool := range request.Tools {
		size += frameSize + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

// SizeOf measures messages as [Size] does. An image counts as 4,000 bytes.
func SizeOf(messages ...model.Message) int {
	size := 0
	for _, message := range messages {
		size += frameSize + len(message.Opaque)
		for _, part := range message.Parts {
			switch {
			case part.Call != nil:
				size += frameSize + len(part.Call.ID) + len(part.Call.Name) + len(part.Call.Arguments)
			case part.Result != nil:
				size += frameSize + len(part.Result.CallID) + len(part.Result.Content)
			case part.Image != nil:
				size += imageSize
			default:
				size += len(part.Text)
			}
		}
	}
	return size
}

// Room is how large a request may be now, by [Size].
func (m *Model) Room() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.room()
}

func (m *Model) room() int {
	room := unknownRoom
	if m.Window > 0 {
		room = (m.Window - min(m.Window/4, outputReserve)) * bytesPerToken
	}
	if m.learned == 0 {
		return room
	}
	return min(room, m.learned<<min(time.Since(m.learnedAt)/forgetEvery, 16))
}

// learn takes a size and not a factor, so that concurrent refusals do not compound.
func (m *Model) learn(room int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if room < m.room() {
		m.learned, m.learnedAt = room, time.Now()
	}
}

// fit asks with ever less room while the request overflows and build can shrink it. The smaller
// room is kept only once it has worked: a request that nothing cures must not cramp all others.
func (m *Model) fit(ctx context.Context, meter Meter, build func(*Model, int) model.Request) (model.Response, error) {
	room := m.Room()
	request := build(m, room)
	response, err := m.show(ctx, meter, request)
	for shrinks := 0; shrinks < maxShrinks && failedAs(err, model.Overflow); shrinks++ {
		refused := Size(request)
		// The first refusal is often a near miss; after a second, the window is far smaller.
		smaller := refused / 2
		if shrinks == 0 {
			smaller = refused * 3 / 4
		}
		room = min(room, max(smaller, minRoom))
		if request = build(m, room); Size(request) >= refused {
			break
		}
		if response, err = m.show(ctx, meter, request); err == nil {
			m.learn(max(room, Size(request)))
		}
	}
	return response, err
}
