package telegram

import (
	"cmp"
	"regexp"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"deputy/core/chat"
)

var (
	commandShape  = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	languageShape = regexp.MustCompile(`^[a-z]{2}$`)
)

// menus returns a whole menu for each language that any command is translated to, and for "", everyone else.
// It leaves out the names that Telegram cannot list, since one of them would void the menu.
func menus(commands []chat.Command) map[string][]tgbotapi.BotCommand {
	all := map[string][]tgbotapi.BotCommand{}
	for _, command := range commands {
		all[""] = nil
		for language := range command.Translations {
			if languageShape.MatchString(language) {
				all[language] = nil
			}
		}
	}
	for _, command := range commands {
		if !commandShape.MatchString(command.Name) {
			continue
		}
		for language, menu := range all {
			description := cmp.Or(command.Translations[language], command.Description, command.Name)
			if command.Arguments != "" {
				description = command.Arguments + " – " + description
			}
			all[language] = append(menu, tgbotapi.BotCommand{Command: command.Name, Description: shorten(description, 256)})
		}
	}
	return all
}
