package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"deputy/core/tool"
	"deputy/core/toolbox"
	"deputy/policy"
)

// findTools measures the tool search on ToolE: a JSON object of descriptions by name, and a CSV file of requests and tools.
func findTools(toolsPath, requestsPath string) error {
	tools, err := readTools(toolsPath)
	if err != nil {
		return fmt.Errorf("%s: %w", toolsPath, err)
	}
	data, err := os.ReadFile(requestsPath)
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		return fmt.Errorf("%s: %w", requestsPath, err)
	}
	if len(rows) < 3 || len(rows[0]) != 2 {
		return fmt.Errorf("%s should have a header and at least two rows, each a request and its tool", requestsPath)
	}
	rows = rows[1:]
	index, began := toolbox.NewIndex(tools), time.Now()
	var found [2]int
	half := len(rows) / 2
	for i, row := range rows {
		if slices.ContainsFunc(index.Search(toolbox.Query{Text: row[0], Among: tools}), func(t *tool.Tool) bool { return t.Name == row[1] }) {
			found[min(i/half, 1)]++
		}
	}
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
	fmt.Printf("%d tools, %d requests, %v a search\nin the top five: %.1f%% (first half %.1f%%, second half %.1f%%)\n",
		len(tools), len(rows), time.Since(began)/time.Duration(len(rows)),
		percent(found[0]+found[1], len(rows)), percent(found[0], half), percent(found[1], len(rows)-half))
	return nil
}

func readTools(path string) (tools []*tool.Tool, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var descriptions map[string]string
	err = json.Unmarshal(data, &descriptions)
	for _, name := range slices.Sorted(maps.Keys(descriptions)) {
		tools = append(tools, &tool.Tool{Tool: policy.Tool{Name: name}, Spec: tool.Spec{Description: descriptions[name]}})
	}
	return tools, err
}
