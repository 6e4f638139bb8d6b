package mail

import (
	"context"
	"fmt"
	"slices"

	"github.com/emersion/go-imap/v2"

	"deputy/core/tool"
)

// archive moves all of the messages or none.
func (s *session) archive(ctx context.Context) (any, error) {
	var args struct{ IDs []string }
	if err := s.call.Decode(&args); err != nil {
		return nil, err
	}
	var first ref
	var uids []imap.UID
	for i, id := range args.IDs {
		at, err := parseRef(id)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = at
		} else if at.folder != first.folder || at.validity != first.validity {
			return nil, tool.Errorf(tool.InvalidArguments, "The messages are in different folders. Archive one folder's at a time.")
		}
		uids = append(uids, at.uid)
	}
	if err := s.open(ctx, first, false); err != nil {
		return nil, err
	}
	set := imap.UIDSetNum(uids...)
	found, err := s.imap.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{set}, NotFlag: []imap.Flag{imap.FlagDeleted}}, nil).Wait()
	if err != nil {
		return nil, err
	}
	present := found.AllUIDs()
	for _, uid := range uids {
		if !slices.Contains(present, uid) {
			return nil, gone(ref{first.folder, first.validity, uid})
		}
	}
	folder, err := s.special(ctx, "archive")
	if err == nil && folder != first.folder {
		s.committed = true
		err = s.move(set, folder)
	}
	return map[string]int{"archived": len(present)}, err
}

// move does without the library's stand-in for MOVE, which deletes even when its COPY
// fails, and may expunge every message that someone else has marked as deleted.
func (s *session) move(set imap.UIDSet, folder string) error {
	if s.imap.Caps().Has(imap.CapMove) {
		_, err := s.imap.Move(set, folder).Wait()
		return err
	}
	if _, err := s.imap.Copy(set, folder).Wait(); err != nil {
		return err
	}
	err := s.imap.Store(set, &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagDeleted}}, nil).Close()
	if err == nil && s.imap.Caps().Has(imap.CapUIDPlus) {
		err = s.imap.UIDExpunge(set).Close()
	}
	if err != nil {
		return fmt.Errorf("the messages were copied to the archive, but removing the originals failed: %w", err)
	}
	return nil
}

// file adds a message to the folder with a role.
func (s *session) file(ctx context.Context, use string, raw []byte, flags ...imap.Flag) (ref, error) {
	folder, err := s.special(ctx, use)
	if err != nil {
		return ref{}, err
	}
	s.committed = true
	command := s.imap.Append(folder, int64(len(raw)), &imap.AppendOptions{Flags: flags})
	// Wait reports a failure of either, and has the server's reason.
	_, _ = command.Write(raw)
	_ = command.Close()
	added, err := command.Wait()
	if err != nil {
		return ref{}, err
	}
	return ref{folder, added.UIDValidity, added.UID}, nil
}
