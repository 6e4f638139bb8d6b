package main

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/prometheus/procfs"
)

// unmeasured says what this system cannot measure.
const unmeasured = ""

func hardware() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", fmt.Errorf("on Linux the benchmark needs /proc: %w", err)
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return "", err
	}
	if len(cpus) == 0 || memory.MemTotalBytes == nil {
		return "", errors.New("/proc describes no processor or no memory")
	}
	return fmt.Sprintf("%s, %.1f GiB", cpus[0].ModelName, float64(*memory.MemTotalBytes)/(1<<30)), nil
}

// cpuUsed includes the backends that have exited, whose time passes to the postmaster. It moves in steps of 10 ms.
func cpuUsed(gateway, postmaster int) (*usage, error) {
	return usageOf(gateway, postmaster, func(_ procfs.Proc, stat procfs.ProcStat) (float64, error) {
		reaped := procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}
		return stat.CPUTime() + reaped.CPUTime(), nil
	})
}

// memoryUsed is the proportional set size, which counts a shared page once among all who map it.
func memoryUsed(gateway, postmaster int) (*usage, error) {
	return usageOf(gateway, postmaster, func(p procfs.Proc, _ procfs.ProcStat) (float64, error) {
		rollup, err := p.ProcSMapsRollup()
		return float64(rollup.Pss), err
	})
}

type gauge func(procfs.Proc, procfs.ProcStat) (float64, error)

func usageOf(gateway, postmaster int, read gauge) (_ *usage, err error) {
	var u usage
	if u.gateway, err = family(gateway, read); err != nil {
		return nil, fmt.Errorf("measure the gateway: %w", err)
	}
	if u.postgres, err = family(postmaster, read); err != nil {
		return nil, fmt.Errorf("measure Postgres: %w", err)
	}
	return &u, nil
}

// family sums over a process and its children. A child that is reaped meanwhile could count twice or not at all,
// so then it sums again.
func family(pid int, read gauge) (float64, error) {
	for range 20 {
		before, err := reapedFaults(pid)
		if err != nil {
			return 0, err
		}
		total, err := sum(pid, read)
		if err != nil {
			return 0, err
		}
		if after, err := reapedFaults(pid); err != nil || after == before {
			return total, err
		}
	}
	return 0, errors.New("its children keep exiting")
}

// reapedFaults grows with every child that the process reaps, however little CPU that child used.
func reapedFaults(pid int) (uint, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := p.Stat()
	return stat.CMinFlt, err
}

func sum(pid int, read gauge) (total float64, err error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	for _, p := range all {
		stat, err := p.Stat()
		if err != nil || p.PID != pid && stat.PPID != pid {
			continue // It is gone, or someone else's.
		}
		value, err := read(p, stat)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
			return 0, err
		}
		total += value
	}
	return total, nil
}
