package shell

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"deputy/core/tool"
)

const (
	maxOutputBytes = 1 << 20
	memoryInterval = 200 * time.Millisecond
)

// output keeps the start of a stream, and stops the script once there is more.
type output struct {
	text strings.Builder
	mask tool.Mask
	stop context.CancelCauseFunc
}

func (o *output) Write(data []byte) (int, error) {
	room := maxOutputBytes + o.mask.Margin() - o.text.Len()
	if o.text.Write(data[:min(len(data), room)]); o.text.Len() > maxOutputBytes || len(data) > room {
		o.stop(errOutput)
	}
	return len(data), nil
}

func (o *output) String() string {
	return tool.Fit(o.mask.Part(o.text.String(), 0, maxOutputBytes), tool.MaxResultBytes/2)
}

// watchMemory stops a sandbox whose processes together pass a limit that the kernel applies only to each.
func watchMemory(ctx context.Context, pid int, limit int64, stop context.CancelCauseFunc) {
	for ticks := time.Tick(memoryInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if memoryOf(strconv.Itoa(pid)) > limit {
				stop(errMemory)
			}
		}
	}
}

// memoryOf adds up the memory, other than files, of a process and its descendants. Those that have ended count as nothing.
func memoryOf(pid string) (total int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	for line := range strings.Lines(string(status)) {
		if name, size, _ := strings.Cut(line, ":"); name == "RssAnon" || name == "RssShmem" {
			var kilobytes int64
			_, _ = fmt.Sscan(size, &kilobytes)
			total += kilobytes << 10
		}
	}
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		children, _ := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			total += memoryOf(child)
		}
	}
	return total
}
