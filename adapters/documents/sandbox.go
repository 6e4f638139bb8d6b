package documents

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	usualMemory = 32 << 20
	maxMemory   = 256 << 20
	wasmPage    = 64 << 10
)

var pdfs = &sandbox{turn: make(chan struct{}, 1), timeLimit: 30 * time.Second, keepFor: 10 * time.Minute}

// sandbox runs PDFium as WebAssembly, with no files or network, bounded time and memory, and a
// fresh instance for each document. It compiles PDFium when needed and drops it when idle.
type sandbox struct {
	timeLimit, keepFor time.Duration

	// Holding turn guards the fields below it.
	turn      chan struct{}
	pool      pdfium.Pool
	interrupt context.CancelFunc
	idle      *time.Timer
}

func (s *sandbox) read(ctx context.Context, data []byte) (string, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	var text string
	done := make(chan error, 1)
	go func() { // Compiling cannot be interrupted, and the caller need not wait for it.
		defer func() { <-s.turn }()
		defer debug.FreeOSMemory() // Or the instances of successive documents would add up.
		var err error
		text, err = s.run(ctx, data)
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *sandbox) run(ctx context.Context, data []byte) (string, error) {
	if err := s.start(); err != nil {
		return "", fmt.Errorf("start the PDF reader: %w", err)
	}
	s.idle.Reset(s.keepFor)
	instance, err := s.pool.GetInstanceWithContext(context.WithoutCancel(ctx))
	if err != nil {
		return "", fmt.Errorf("start the PDF reader: %w", err)
	}
	limited, cancel := context.WithTimeoutCause(ctx, s.timeLimit, ErrTooComplex)
	defer cancel()
	// The instance's own Kill races with the call that it ends, so the whole pool is interrupted.
	finishedFirst := context.AfterFunc(limited, s.interrupt)
	text, err := pdfText(instance, data)
	_ = instance.Close() // It fails after a trap, and frees the memory all the same.
	if !finishedFirst() {
		s.stop()
		return "", context.Cause(limited)
	}
	return text, err
}

func (s *sandbox) start() error {
	if s.pool != nil {
		return nil
	}
	ctx, interrupt := context.WithCancel(context.Background())
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(newMemory)),
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // The default mounts the whole file system.
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(maxMemory / wasmPage).
			WithCloseOnContextDone(true),
	})
	if err != nil {
		interrupt()
		return err
	}
	s.pool, s.interrupt = pool, interrupt
	s.idle = time.AfterFunc(s.keepFor, func() {
		s.turn <- struct{}{}
		s.stop()
		<-s.turn
	})
	return nil
}

func (s *sandbox) stop() {
	if s.pool != nil {
		s.idle.Stop()
		s.interrupt()
		_ = s.pool.Close() // It fails only when closed twice.
		s.pool, s.interrupt = nil, nil
	}
}

// memory is an instance's memory. It moves at most once: growing step by step, as wazero does,
// would peak at several times maxMemory.
type memory []byte

func newMemory(_, _ uint64) experimental.LinearMemory { return new(make(memory, 0, usualMemory)) }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(cap(*m)) {
		*m = append(make(memory, 0, maxMemory), *m...)
	}
	*m = (*m)[:size]
	return *m
}

func (*memory) Free() {}
