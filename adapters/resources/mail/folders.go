package mail

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/emersion/go-imap/v2"

	"deputy/core/tool"
)

// A role is a folder's special use (RFC 6154). Servers that mark none are known by the usual names.
type role struct {
	marks []imap.MailboxAttr
	names []string
}

var roles = map[string]role{
	// Gmail archives by moving to the folder of all mail.
	"archive": {[]imap.MailboxAttr{imap.MailboxAttrArchive, imap.MailboxAttrAll}, []string{"Archive", "Archives"}},
	"drafts":  {[]imap.MailboxAttr{imap.MailboxAttrDrafts}, []string{"Drafts", "草稿箱"}},
	"sent":    {[]imap.MailboxAttr{imap.MailboxAttrSent}, []string{"Sent", "Sent Items", "Sent Messages", "已发送"}},
	"junk":    {[]imap.MailboxAttr{imap.MailboxAttrJunk}, []string{"Junk", "Spam", "垃圾邮件"}},
	"trash":   {[]imap.MailboxAttr{imap.MailboxAttrTrash}, []string{"Trash", "Deleted Items", "Deleted Messages", "已删除"}},
}

// among returns the name of the folder that has the role, or "".
func (r role) among(folders []*imap.ListData) string {
	for _, mark := range r.marks {
		for _, folder := range folders {
			if slices.Contains(folder.Attrs, mark) {
				return folder.Mailbox
			}
		}
	}
	for _, name := range r.names {
		for _, folder := range folders {
			if strings.EqualFold(strings.TrimPrefix(folder.Mailbox, "INBOX"+string(folder.Delim)), name) {
				return folder.Mailbox
			}
		}
	}
	return ""
}

func (s *session) list(ctx context.Context) ([]*imap.ListData, error) {
	if err := s.login(ctx); err != nil {
		return nil, err
	}
	caps := s.imap.Caps()
	options := &imap.ListOptions{ReturnSpecialUse: caps.Has(imap.CapSpecialUse) && caps.Has(imap.CapListExtended)}
	folders, err := s.imap.List("", "*", options).Collect()
	return slices.DeleteFunc(folders, func(f *imap.ListData) bool {
		return slices.Contains(f.Attrs, imap.MailboxAttrNoSelect) || slices.Contains(f.Attrs, imap.MailboxAttrNonExistent)
	}), err
}

func (s *session) folders(ctx context.Context) (any, error) {
	folders, err := s.list(ctx)
	var names []string
	for _, folder := range folders {
		names = append(names, folder.Mailbox)
	}
	slices.Sort(names)
	return names, err
}

// named returns the folder with a name, or else the one with the role of that name.
func (s *session) named(ctx context.Context, name string) (string, error) {
	if name == "" || strings.EqualFold(name, "INBOX") {
		return "INBOX", s.login(ctx)
	}
	folders, err := s.list(ctx)
	if err != nil || slices.ContainsFunc(folders, func(f *imap.ListData) bool { return f.Mailbox == name }) {
		return name, err
	}
	if found := roles[strings.ToLower(name)].among(folders); found != "" {
		return found, nil
	}
	return "", tool.Errorf(tool.NotFound, "There is no folder %.100q.", name)
}

// special returns the folder with a role, and makes it if there is none.
func (s *session) special(ctx context.Context, use string) (string, error) {
	folders, err := s.list(ctx)
	if found := roles[use].among(folders); found != "" || err != nil {
		return found, err
	}
	name := roles[use].names[0]
	return name, s.imap.Create(name, nil).Wait()
}

// A ref names a message for as long as it stays in its folder, and never another message.
type ref struct {
	folder   string
	validity uint32
	uid      imap.UID
}

// String is the id that a model sees. It is empty if the server did not tell the UID.
func (r ref) String() string {
	if r.uid == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", r.folder, r.validity, r.uid)
}

func parseRef(id string) (ref, error) {
	if parts := regexp.MustCompile(`^(.+):(\d+):(\d+)$`).FindStringSubmatch(id); parts != nil {
		validity, badValidity := strconv.ParseUint(parts[2], 10, 32)
		uid, badUID := strconv.ParseUint(parts[3], 10, 32)
		// The IMAP library writes UID 0 as "*", the newest message.
		if badValidity == nil && badUID == nil && uid != 0 {
			return ref{parts[1], uint32(validity), imap.UID(uid)}, nil
		}
	}
	return ref{}, tool.Errorf(tool.InvalidArguments, "%.100q is not a message's id. Use one that search returned.", id)
}

// open selects a message's folder, provided that its UIDs still mean what they did.
func (s *session) open(ctx context.Context, at ref, readOnly bool) error {
	if err := s.login(ctx); err != nil {
		return err
	}
	selected, err := s.imap.Select(at.folder, &imap.SelectOptions{ReadOnly: readOnly}).Wait()
	if err == nil && selected.UIDValidity != at.validity {
		return tool.Errorf(tool.NotFound, "The folder has been renumbered since the id %s was given. Search again.", at)
	}
	return err
}

func gone(at ref) error {
	return tool.Errorf(tool.NotFound, "The message %s has been moved or deleted. Search again.", at)
}
