package openaitest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const maxTools = 128

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// check refuses what at least one real service refuses.
// Models named gpt-5… have OpenAI's rules on max_tokens, and gpt-5.6… those on reasoning too.
func (s *Server) check(r Request) error {
	switch {
	case r.Model == "" || len(r.Messages) == 0:
		return errors.New("'model' and 'messages' are required")
	case r.Stream:
		return errors.New("this server does not stream")
	case r.Tools != nil && len(r.Tools) == 0, len(r.Tools) > maxTools:
		return fmt.Errorf("'tools' must hold between 1 and %d tools", maxTools)
	case strings.HasPrefix(r.Model, "gpt-5") && r.MaxTokens > 0:
		return errors.New("'max_tokens' is not supported with this model; use 'max_completion_tokens' instead")
	case strings.HasPrefix(r.Model, "gpt-5.6") && len(r.Tools) > 0 && r.ReasoningEffort != "none":
		return errors.New("function tools are not supported with this model unless reasoning_effort is 'none'")
	}
	if err := checkTools(r.Tools); err != nil {
		return err
	}
	return s.checkMessages(r.Messages)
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

func (s *Server) checkMessages(messages []Message) error {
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
			if err := s.checkCall(message, call); err != nil {
				return fmt.Errorf("messages[%d]: %w", i, err)
			}
		}
	}
	if len(open) > 0 {
		return errors.New("the last tool calls have no results")
	}
	return nil
}

func (s *Server) checkCall(message Message, call ToolCall) error {
	stored, _ := s.owed.Load(call.ID)
	owed, _ := stored.(Reply)
	switch {
	case call.Type != "function" || !toolName.MatchString(call.Function.Name):
		return fmt.Errorf("%q must be a function whose name matches %s", call.Function.Name, toolName)
	case !json.Valid([]byte(call.Function.Arguments)):
		return errors.New("a tool call's arguments are not JSON")
	case owed.Reasoning != "" && message.ReasoningContent != owed.Reasoning:
		return errors.New("the reasoning_content of a turn with tool calls must be passed back")
	case owed.Signature != "" && call.ExtraContent.Google.ThoughtSignature != owed.Signature:
		return errors.New("a tool call is missing its thought_signature")
	}
	return nil
}
