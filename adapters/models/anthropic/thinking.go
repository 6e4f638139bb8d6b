package anthropic

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

	"deputy/core/model"
)

// thinking is what a turn keeps. Claude refuses a thinking block once the system prompt, the tools or
// anything before it has changed, earlier thinking included, so the blocks go back only while Digest holds.
// https://platform.claude.com/docs/build-with-claude/preserved-thinking/prefix-checks
type thinking struct {
	// Digest covers all that preceded the turn, and the turn's parts.
	Digest []byte    `json:"digest"`
	Blocks []thought `json:"blocks"`
}

// thought is a thinking block, and its position in the turn's content.
type thought struct {
	At    int   `json:"at"`
	Block block `json:"block"`
}

// prefix is a running digest of what a request shows the model. Cache markers are no part of it.
type prefix struct {
	hash        hash.Hash
	buffer      []byte
	hasThinking bool
}

func newPrefix(system string, tools []tool) *prefix {
	p := &prefix{hash: sha256.New()}
	p.write("system", system)
	for _, tool := range tools {
		p.write("tool", tool.Name, tool.Description, string(tool.Schema))
	}
	return p
}

func (p *prefix) write(fields ...string) {
	for _, field := range fields {
		p.buffer = append(binary.AppendUvarint(p.buffer[:0], uint64(len(field))), field...)
		p.hash.Write(p.buffer)
	}
}

func (p *prefix) add(role model.Role, parts []model.Part) {
	p.write("turn", string(role))
	for _, part := range parts {
		switch {
		case part.Call != nil:
			p.write("call", part.Call.ID, part.Call.Name, part.Call.Arguments)
		case part.Result != nil && part.Result.Failed:
			p.write("failure", part.Result.CallID, part.Result.Content)
		case part.Result != nil:
			p.write("result", part.Result.CallID, part.Result.Content)
		case part.Image != nil:
			sum := sha256.Sum256(part.Image.Data)
			p.write("image", part.Image.MediaType, string(sum[:]))
		default:
			p.write("text", part.Text)
		}
	}
}

func (p *prefix) digest() []byte { return p.hash.Sum(nil) }

// restore puts thinking back into the content of the turn that was added last, if it is still valid.
func (p *prefix) restore(kept thinking, content []block) []block {
	if !bytes.Equal(kept.Digest, p.digest()) {
		return content
	}
	p.hasThinking = true
	for _, thought := range kept.Blocks {
		p.write("thinking", thought.Block.Signature, thought.Block.Data)
		content = slices.Insert(content, min(thought.At, len(content)), thought.Block)
	}
	return content
}
