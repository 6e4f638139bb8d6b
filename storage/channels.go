package storage

import (
	"errors"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/policy"
)

// Bot is a governed actor.
type Bot struct {
	ID          BotID
	WorkspaceID WorkspaceID
	Name        string
	// Active is false once the config no longer declares the bot.
	Active   bool
	HolderID PersonID
	// Parent names the bot that this one descends from, if any.
	Parent string
	Model  string
	// Housekeeping writes summaries, and EscalateTo takes over hard work. Either may be empty.
	Housekeeping, EscalateTo string
	Persona                  string
	MaxSteps                 int
	Budget                   policy.Budget `gorm:"serializer:json"`
	// LearnAfter is zero for the default, or NeverLearn.
	LearnAfter time.Duration
}

// Circle is a set of people.
type Circle struct {
	// Everyone means all who are in the chat.
	Everyone bool           `json:"everyone,omitempty"`
	People   []PersonID     `json:"people,omitempty"`
	Groups   []chat.Account `json:"groups,omitempty"`
}

// Settings are the terms on which a channel is served.
type Settings struct {
	BotID BotID `json:"bot"`
	// Members may start runs. Nil means all who were declared or paired.
	Members *Circle `json:"members,omitempty"`
	// Approvers decide cards. Nil means the bot's holder and the admins.
	Approvers *Circle `json:"approvers,omitempty"`
	// AnswerAll has the bot answer every member's message, addressed or not.
	AnswerAll bool `json:"answer_all,omitempty"`
	// LocalOnly keeps all that is said here from models that are not local.
	LocalOnly bool          `json:"local_only,omitempty"`
	Language  string        `json:"language,omitempty"`
	Budget    policy.Budget `json:"budget,omitzero"`
	// Borrows lists the channels whose memory a run here may search without asking.
	Borrows []chat.Address `json:"borrows,omitempty"`
}

// Channel is a place with one audience.
type Channel struct {
	ID      ChannelID
	Address chat.Address
	Name    string
	// Model was chosen by a command, in place of the bot's.
	Model string
	// Declared comes from the config and wins over Enabled, which comes from a command. Disabled wins over both.
	Declared *Settings `gorm:"serializer:json"`
	Enabled  *Settings `gorm:"serializer:json"`
	Disabled bool
}

// Title is what people know the channel by.
func (c *Channel) Title() string {
	if c.Name == "" {
		return string(c.Address)
	}
	return c.Name
}

// Seat is a bot's place in a channel that is served.
type Seat struct {
	Channel *Channel
	Bot     *Bot
	Settings
	// Template is the "connection:*" entry whose settings and grants apply, if the channel has none of its own.
	Template ChannelID
}

// Scope is the audience of what is said and learned in a seat.
type Scope struct {
	Bot     BotID
	Channel ChannelID
}

// Scope returns the seat's scope.
func (s *Seat) Scope() Scope { return Scope{Bot: s.Bot.ID, Channel: s.Channel.ID} }

// Admits reports whether a person, who is nil if unknown, may start runs here.
func (s Settings) Admits(p *Person) bool {
	switch {
	case p != nil && p.Standing == Blocked:
		return false
	case s.Members == nil:
		return p != nil && p.Known
	default:
		return s.Members.Everyone || p != nil && slices.Contains(s.Members.People, p.ID)
	}
}

// Bot returns a bot.
func (tx *Tx) Bot(id BotID) (*Bot, error) {
	return cached(tx, id, func() (*Bot, error) {
		bot := &Bot{}
		return bot, tx.read().Take(bot, "id = ?", id).Error
	})
}

type botName string

// BotNamed returns an active bot, or nil. The empty name means the default bot.
func (tx *Tx) BotNamed(name string) (*Bot, error) {
	if name == "" {
		name = tx.snapshot().defaultBot
	}
	return cached(tx, botName(name), func() (*Bot, error) {
		bot := &Bot{}
		err := tx.read().Take(bot, "workspace_id = ? AND name = ? AND active", tx.store.workspace, name).Error
		if errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		return bot, err
	})
}

// Bots lists the active bots.
func (tx *Tx) Bots() (bots []Bot, err error) {
	err = tx.read().Where("workspace_id = ? AND active", tx.store.workspace).Order("name").Find(&bots).Error
	return bots, err
}

// Channel returns a channel.
func (tx *Tx) Channel(id ChannelID) (*Channel, error) {
	return cached(tx, id, func() (*Channel, error) {
		channel := &Channel{}
		return channel, tx.read().Take(channel, "id = ?", id).Error
	})
}

// ChannelAt returns the channel that has or had this address, or nil.
func (tx *Tx) ChannelAt(address chat.Address) (*Channel, error) {
	return cached(tx, address, func() (*Channel, error) {
		c, found := &Channel{}, false
		tx.query(`SELECT c.id, c.address, c.name, c.model, c.declared, c.enabled, c.disabled
			FROM channel_aliases a JOIN channels c ON c.id = a.channel_id WHERE a.workspace_id = $1 AND a.address = $2`,
			tx.store.workspace, address).QueryRow(optional(&found, &c.ID, &c.Address, &c.Name, &c.Model, &c.Declared, &c.Enabled, &c.Disabled))
		if err := tx.Flush(); err != nil || !found {
			return nil, err
		}
		tx.keepChannel(c)
		return c, nil
	})
}

// EnsureChannel returns the channel at the address, adding it with no settings if there is none.
func (tx *Tx) EnsureChannel(address chat.Address, name string) (*Channel, error) {
	if c, err := tx.ChannelAt(address); c != nil || err != nil {
		return c, err
	}
	c := &Channel{Address: address, Name: name}
	tx.exec(`WITH channel AS (INSERT INTO channels (workspace_id, address, name) VALUES ($1, $2, $3) RETURNING id)
		INSERT INTO channel_aliases SELECT $1, $2, id FROM channel RETURNING channel_id`,
		tx.store.workspace, address, name).QueryRow(into(&c.ID))
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	tx.keepChannel(c)
	return c, nil
}

// Channels lists every channel that has a row.
func (tx *Tx) Channels() (channels []Channel, err error) {
	tx.query(`SELECT `+channelColumns+` FROM channels WHERE workspace_id = $1 ORDER BY address`, tx.store.workspace).Query(appendRows(&channels))
	err = tx.Flush()
	return channels, err
}

// SaveChannel stores what commands own of a channel: its name, Model, Enabled and Disabled.
func (tx *Tx) SaveChannel(c Channel) error {
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	tx.exec(`UPDATE channels SET name = $2, enabled = $3, disabled = $4, model = $5 WHERE id = $1`, c.ID, c.Name, c.Enabled, c.Disabled, c.Model)
	return nil
}

// NameChannel gives a name to a channel that has none, as when the config declared it.
// A name decides nothing, so other nodes' caches may lack it for a while.
func (tx *Tx) NameChannel(c Channel) {
	tx.exec(`UPDATE channels SET name = $2 WHERE id = $1 AND name = ''`, c.ID, c.Name)
	tx.keepChannel(&c)
}

func (tx *Tx) keepChannel(c *Channel) {
	tx.keep(c.ID, c)
	tx.keep(c.Address, c)
}

// Seat returns how a channel is served, or nil if it is not. The channel need not have a row.
func (tx *Tx) Seat(c *Channel) (*Seat, error) {
	seat, settings := &Seat{Channel: c}, c.Declared
	if settings == nil && c.Address.SharedRoom() { // Only the config says who is in one.
		return nil, nil
	}
	if room, err := tx.roomIn(c); err != nil {
		return nil, err
	} else if room != nil && settings == nil {
		terms, err := tx.termsIn(*room)
		if terms == nil || err != nil {
			return nil, err
		}
		seat.Template, settings = terms.Template, &terms.Settings
	}
	if settings == nil {
		settings = c.Enabled
	}
	if settings == nil {
		connection, _ := c.Address.Split()
		template, err := tx.ChannelAt(connection.Address("*"))
		if template == nil || template.Disabled {
			return nil, err
		}
		seat.Template, settings = template.ID, template.Declared
	}
	if settings == nil || c.Disabled {
		return nil, nil
	}
	bot, err := tx.Bot(settings.BotID)
	if err != nil || !bot.Active {
		return nil, err
	}
	seat.Bot, seat.Settings = bot, *settings
	return seat, nil
}

// SeatIn is Seat for a channel's id.
func (tx *Tx) SeatIn(id ChannelID) (*Seat, error) {
	channel, err := tx.Channel(id)
	if err != nil {
		return nil, err
	}
	return tx.Seat(channel)
}

type everGranted Subject

// EverGranted reports whether anything but the config has ever added a grant to a layer.
func (tx *Tx) EverGranted(subject Subject) (bool, error) {
	ever, err := cached(tx, everGranted(subject), func() (*bool, error) {
		var ever bool
		tx.query(`SELECT EXISTS (SELECT FROM grants WHERE bot_id = $1 AND channel_id = $2 AND person_id = $3 AND NOT declared)`,
			subject.BotID, subject.ChannelID, subject.PersonID).QueryRow(into(&ever))
		return &ever, tx.Flush()
	})
	return *ever, err
}
