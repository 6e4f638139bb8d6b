package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const clearLine = "\x1b[K"

func showsProgress() bool { return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" }

// working shows on a terminal what is taking long, until done is called. Print in between only with remark.
func working(label string) (done func()) { return advancing(label, func() string { return "" }) }

// advancing is working for work that can say how far it has come. far is called from another goroutine.
func advancing(label string, far func() string) (done func()) {
	if !showsProgress() {
		return func() {}
	}
	stop, stopped, began := make(chan struct{}), make(chan struct{}), time.Now()
	go func() {
		defer close(stopped)
		for frame, wait := 0, 400*time.Millisecond; ; frame, wait = frame+1, 120*time.Millisecond {
			select {
			case <-time.After(wait):
				fmt.Fprintf(os.Stderr, "%s%c %s… %s%v\r", clearLine, `|/-\`[frame%4], label, far(), time.Since(began).Truncate(time.Second))
			case <-stop:
				if frame > 0 {
					fmt.Fprint(os.Stderr, clearLine)
				}
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}

// remark prints a line on standard error, in the place of any sign of work.
func remark(format string, args ...any) {
	if showsProgress() {
		format = clearLine + format
	}
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// share is how much of a known whole is done.
type share struct{ done, whole atomic.Int64 }

func (s *share) reach(done, whole int64) {
	s.done.Store(done)
	s.whole.Store(whole)
}

// String stops at 99%, since work that is shown is not over.
func (s *share) String() string {
	return fmt.Sprintf("%d%%, ", min(100*s.done.Load()/max(s.whole.Load(), 1), 99))
}

// weighed counts what is written through it.
type weighed struct {
	io.Writer
	bytes atomic.Int64
}

func (w *weighed) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.Writer.Write(p)
}

func (w *weighed) String() string { return fmt.Sprintf("%.1f MB, ", float64(w.bytes.Load())/1e6) }

// followed is a file that knows what share of it has been read.
type followed struct {
	file *os.File
	share
}

// follow opens a file, whose size is then its whole. The caller closes it.
func follow(path string) (*followed, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &followed{}
	f.reach(0, info.Size())
	f.file, err = os.Open(path)
	return f, err
}

func (f *followed) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	f.done.Add(int64(n))
	return n, err
}

func (f *followed) contents() *io.SectionReader { return io.NewSectionReader(f, 0, f.whole.Load()) }
