package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

const maxTools = 128

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// check refuses what is wrong in any API.
func check(r Request) error {
	switch {
	case r.Model == "" || len(r.Messages) == 0 && r.Audio == nil:
		return errors.New("a model and messages are required")
	case r.Tools != nil && len(r.Tools) == 0, len(r.Tools) > maxTools:
		return fmt.Errorf("'tools' must hold between 1 and %d tools", maxTools)
	case len(r.CacheKey) > 64:
		return errors.New("the cache key is longer than 64 characters")
	}
	if err := checkTools(r.Tools); err != nil {
		return err
	}
	return checkMessages(r.Messages)
}

func checkTools(tools []Tool) error {
	named := make(map[string]bool, len(tools))
	for i, tool := range tools {
		name := tool.Function.Name
		if tool.Type != "function" || !toolName.MatchString(name) || named[name] {
			return fmt.Errorf("tools[%d]: %q must be a function with a unique name that matches %s", i, name, toolName)
		}
		named[name] = true
		if parameters := tool.Function.Parameters; parameters != nil {
			var schema struct{ Type string }
			if json.Unmarshal(parameters, &schema) != nil || schema.Type != "object" {
				return fmt.Errorf("tools[%d]: the parameters of %q must be a schema of type 'object'", i, name)
			}
		}
	}
	return nil
}

func checkMessages(messages []Message) error {
	open := map[string]bool{}
	for i, message := range messages {
		switch role := message.Role; {
		case role == "tool" && !open[message.ToolCallID]:
			return fmt.Errorf("messages[%d]: %q answers no open tool call", i, message.ToolCallID)
		case role == "tool":
			delete(open, message.ToolCallID)
		case len(open) > 0:
			return fmt.Errorf("messages[%d]: the tool calls before it have no results", i)
		case role != "user" && role != "assistant" && (role != "system" || i > 0):
			return fmt.Errorf("messages[%d]: the role %q is not allowed here", i, role)
		}
		for _, call := range message.ToolCalls {
			if message.Role != "assistant" || call.ID == "" || open[call.ID] {
				return fmt.Errorf("messages[%d]: a tool call must be the assistant's and have its own id", i)
			}
			open[call.ID] = true
			if call.Type != "function" || !toolName.MatchString(call.Function.Name) {
				return fmt.Errorf("messages[%d]: %q must be a function whose name matches %s", i, call.Function.Name, toolName)
			} else if !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("messages[%d]: a tool call's arguments are not JSON", i)
			}
		}
	}
	if len(open) > 0 {
		return errors.New("the last tool calls have no results")
	}
	return nil
}
