package discord

import (
	"context"
	"slices"

	"github.com/bwmarrin/discordgo"
)

func (a *Adapter) canSee(ctx context.Context, id, user string) (bool, error) {
	var target discordgo.Channel
	if err := a.rest.get(ctx, path("channels", id), &target); err != nil {
		return false, err
	}
	if target.GuildID == "" {
		return slices.ContainsFunc(target.Recipients, func(u *discordgo.User) bool { return u.ID == user }), nil
	}
	governing := &target
	if target.IsThread() {
		governing = new(discordgo.Channel)
		if err := a.rest.get(ctx, path("channels", target.ParentID), governing); err != nil {
			return false, err
		}
	}
	permissions, err := a.permissions(ctx, governing, user)
	if err != nil || permissions&discordgo.PermissionViewChannel == 0 {
		return false, err
	}
	const seesAllThreads = discordgo.PermissionManageThreads | discordgo.PermissionAdministrator
	if target.Type != discordgo.ChannelTypeGuildPrivateThread || permissions&seesAllThreads != 0 {
		return true, nil
	}
	err = a.rest.get(ctx, path("channels", id, "thread-members", user), nil)
	return err == nil, err
}

// permissions computes what a user may do in a guild channel.
func (a *Adapter) permissions(ctx context.Context, in *discordgo.Channel, user string) (int64, error) {
	var member struct{ Roles []string }
	if err := a.rest.get(ctx, path("guilds", in.GuildID, "members", user), &member); err != nil {
		return 0, err
	}
	var guild struct {
		OwnerID string `json:"owner_id"`
		Roles   []*discordgo.Role
	}
	if err := a.rest.get(ctx, path("guilds", in.GuildID), &guild); err != nil {
		return 0, err
	}
	state := discordgo.NewState()
	if err := state.GuildAdd(&discordgo.Guild{
		ID: in.GuildID, OwnerID: guild.OwnerID, Roles: guild.Roles,
		Channels: []*discordgo.Channel{in},
		Members:  []*discordgo.Member{{User: &discordgo.User{ID: user}, Roles: member.Roles}},
	}); err != nil {
		return 0, err
	}
	return state.UserChannelPermissions(user, in.ID)
}
