package mail

import (
	"maps"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

const (
	defaultPage    = 20
	maxPage        = 100
	maxRecipients  = 50
	maxAttachments = 10
)

type properties = map[string]*jsonschema.Schema

func object(members properties, required ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: members, Required: required}
}

func text(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

// letterSchema describes an outgoing message, with the members that one tool adds.
func letterSchema(more properties, required ...string) *jsonschema.Schema {
	members := properties{
		"to":   {Type: "array", Items: text(""), MinItems: new(1), MaxItems: new(maxRecipients), Description: "The addresses of all recipients, including those in cc"},
		"cc":   {Type: "array", Items: text(""), MaxItems: new(maxRecipients), Description: "Those in to who only get a copy"},
		"body": text("Plain text"),
		"attachments": {Type: "array", MaxItems: new(maxAttachments),
			Items: object(properties{"name": text(""), "content": text("The file's text")}, "name", "content")},
	}
	maps.Copy(members, more)
	return object(members, append(required, "to", "body")...)
}

// Tools declares what the configured servers can do. No tool is Private: whoever else has the
// mailbox, in a mail program or another channel, sees a draft and misses what was archived.
func (r *Resource) Tools() (specs []tool.Spec) {
	recipients := map[string]policy.Kind{"to": policy.Address, "cc": policy.Address}
	reads, sends := r.options.IMAP.Address != "", r.options.SMTP.Address != ""
	if reads {
		specs = append(specs, tool.Spec{
			Action: "folders", Description: "List the mailbox's folders.", Effect: policy.Read, Idempotent: true,
		}, tool.Spec{
			Action: "search", Description: "Find e-mail messages in one folder, newest first. All given filters must match.",
			Effect: policy.Read, Idempotent: true,
			Schema: object(properties{
				"folder": text("A name, or sent, drafts, archive, junk or trash. Default: INBOX"),
				"text":   text("A phrase anywhere in the message"), "from": text(""), "to": text(""), "subject": text(""),
				"since": text("Received on or after YYYY-MM-DD"), "before": text("Received before YYYY-MM-DD"),
				"unread": {Type: "boolean"},
				"limit":  {Type: "integer", Minimum: new(1.0), Maximum: new(float64(maxPage))},
				"offset": {Type: "integer", Minimum: new(0.0)},
			}),
		}, tool.Spec{
			Action: "read", Description: "Read an e-mail message, or the text of one attachment. It is not marked as read.",
			Effect: policy.Read, Idempotent: true,
			Schema: object(properties{
				"id":         text("From search"),
				"attachment": {Type: "integer", Minimum: new(1.0), Description: "Its number in the message"},
			}, "id"),
		}, tool.Spec{
			Action: "archive", Description: "Move e-mail messages of one folder to the archive.", Effect: policy.Write, Mute: true,
			Schema: object(properties{"ids": {Type: "array", Items: text(""), MinItems: new(1), MaxItems: new(maxPage)}}, "ids"),
		}, tool.Spec{
			Action: "draft", Description: "Save an e-mail draft. Nothing is sent.", Effect: policy.Write, Mute: true, Kinds: recipients,
			Schema: letterSchema(properties{"subject": text(""), "id": text("The message that it answers, if any")}),
		})
	}
	if sends {
		specs = append(specs, tool.Spec{
			Action: "send", Description: "Send a new e-mail.", Effect: policy.Risky, Mute: true, Kinds: recipients,
			Schema: letterSchema(properties{"subject": text("")}, "subject"),
		})
	}
	if reads && sends {
		specs = append(specs, tool.Spec{
			Action: "reply", Description: "Answer an e-mail in its thread. It goes only to the addresses in to.",
			Effect: policy.Risky, Mute: true, Kinds: recipients,
			Schema: letterSchema(properties{"id": text("The message to answer")}, "id"),
		})
	}
	return specs
}
