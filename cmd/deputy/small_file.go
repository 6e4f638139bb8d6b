package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readSmallFile reads a text file that a flag names as UTF-8, and refuses one so large that it must be the wrong one.
func readSmallFile(path string) ([]byte, error) {
	const limit = 64 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	} else if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that this is the right file", path, limit>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
