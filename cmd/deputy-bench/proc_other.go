//go:build !linux

package main

const unmeasured = "CPU and memory are not measured: that needs Linux's /proc, and this system has none."

func hardware() (string, error) { return "processor and memory unknown", nil }

func cpuUsed(_, _ int) (*usage, error) { return nil, nil }

func memoryUsed(_, _ int) (*usage, error) { return nil, nil }
