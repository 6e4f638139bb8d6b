package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/shlex"

	"deputy/adapters/resources/calendar"
	"deputy/cmd/internal/config"
	"deputy/cmd/internal/doctor"
	"deputy/cmd/internal/starter"
	"deputy/core/host"
	"deputy/core/secret"
	"deputy/core/tool"
)

func authChoices() []starter.Choice {
	return []starter.Choice{{Name: "none"}, {Name: "token", About: "a key that you have"}, {Name: "oauth", About: "log in with a browser"}}
}

// describe asks for all that is not secret.
func (r *newResource) describe(ctx context.Context, c *config.Config) error {
	if err := (question{text: "What should be added?", flag: "a preset", choices: presetChoices()}).ask(ctx, &r.preset); err != nil {
		return err
	}
	presets := starter.Presets()
	r.Preset = presets[slices.IndexFunc(presets, func(p starter.Preset) bool { return p.Name == r.preset })]
	if r.Guide != "" {
		fmt.Printf("\n%s\n\n", r.Guide)
	}
	if err := (question{text: "Its name", usual: r.Resource}).ask(ctx, &r.name); err != nil {
		return err
	}
	if err := config.CheckResourceName(r.name); err != nil {
		return err
	}
	_, draft, err := r.edit()
	if err != nil {
		return err
	}
	if draft.Has(r.under("resources", r.name)...) {
		return fmt.Errorf("the config has a resource %s already; give this one another name: deputy resource add %s NAME", r.name, r.preset)
	}
	if err := r.chooseBot(ctx, c, draft); err != nil {
		return err
	}
	if r.Type == "mcp" {
		return r.describeServer(ctx)
	}
	if r.command != nil || r.auth != "" {
		return errors.New("a command and --auth go only with the preset mcp")
	}
	template := strings.Join(r.Keys, " ")
	if strings.Contains(template, starter.URL) {
		err = question{text: "The server's address", flag: "--url"}.ask(ctx, &r.url)
	}
	if err == nil && strings.Contains(template, starter.Address) {
		err = question{text: "Your e-mail address", flag: "--address"}.ask(ctx, &r.address)
	}
	if err == nil && r.Login != nil {
		err = question{text: "The application's client ID", flag: "--client-id"}.ask(ctx, &r.clientID)
	}
	return err
}

func (r *newResource) chooseBot(ctx context.Context, c *config.Config, draft *config.Draft) error {
	if !draft.Has(r.under("bots")...) {
		if r.bot != "" || r.grants != "" && r.grants != "all" {
			return errors.New("the config declares no bots, so its one bot gets every tool; declare it under bots, or run `deputy init`, to choose")
		}
		return nil
	}
	choose := question{text: "For which bot?", flag: "--bot", usual: c.DefaultBot}
	for _, name := range slices.Sorted(maps.Keys(c.Bots)) {
		choose.choices = append(choose.choices, starter.Choice{Name: name})
	}
	if len(c.Bots) == 1 {
		r.bot = cmp.Or(r.bot, c.DefaultBot)
	}
	return choose.ask(ctx, &r.bot)
}

func (r *newResource) describeServer(ctx context.Context) (err error) {
	if r.command == nil {
		if err := (question{text: "The server's address, or the command that starts it", flag: "--url, or a command after --"}).ask(ctx, &r.url); err != nil {
			return err
		}
		if !strings.HasPrefix(r.url, "http://") && !strings.HasPrefix(r.url, "https://") && interactive() {
			if r.command, err = shlex.Split(r.url); err != nil {
				return fmt.Errorf("the command cannot be read: %w", err)
			}
			r.url = ""
		}
	}
	r.Keys = []string{"url", starter.URL}
	choose := question{text: "How does it know you?", flag: "--auth", usual: "none", choices: authChoices()}
	if r.command != nil {
		choose.choices = choose.choices[:2]
	}
	switch err = choose.ask(ctx, &r.auth); {
	case err != nil:
	case r.auth == "oauth":
		r.Login = &secret.Client{}
	case r.auth == "token":
		if r.Secret = "Token"; r.command != nil {
			variable := r.settings["credential_env"]
			err = question{text: "The variable in which it wants the token", flag: "--set credential_env=NAME"}.ask(ctx, &variable)
			r.settings["credential_env"] = variable
		}
	}
	return err
}

func (r *newResource) secretName() string {
	name := strings.ToLower(r.name[:min(len(r.name), 28)]) + "-secret"
	if !secret.ValidName(name) {
		return r.Type + "-secret"
	}
	return name
}

// storeSecret obtains the credential, if there is one, and puts it in the vault.
func (r *newResource) storeSecret(ctx context.Context, resource config.Resource) (err error) {
	vault := operatorVault(r.db)
	if r.secret == "" {
		return nil
	}
	if err := vault.Ready(ctx, r.secret); err != nil {
		return err
	}
	if r.Login == nil {
		value, err := readSecretAs(ctx, r.Secret)
		if value = strings.TrimSpace(value); err == nil && value == "" {
			err = fmt.Errorf("no secret was given (%s); without a terminal it goes on standard input", r.Secret)
		}
		if err != nil {
			return err
		}
		if slices.Contains(r.Keys, starter.Stored) {
			value = strings.Replace(value, "webcal://", "https://", 1)
		}
		return vault.Set(ctx, r.secret, value)
	}
	client, transport := *r.Login, credentialOf(resource).Transport
	client.ID, client.RedirectURL = r.clientID, usualRedirect
	if client.AuthURL != "" || r.secretVariable != "" { // A device login has no secret.
		wanted := credential{label: "The application's client secret", variable: cmp.Or(r.secretVariable, "--client-secret-env")}
		if client.Secret, err = wanted.obtain(ctx, 0); err != nil {
			return err
		}
	}
	if r.Type == "mcp" {
		if client, err = client.Discover(ctx, r.url, transport); err != nil {
			return err
		}
	}
	fleeting, err := vault.Login(ctx, r.secret, client, transport, terminalConsent{})
	if fleeting && err == nil {
		fmt.Fprintf(os.Stderr, "Note: the provider gave no refresh token. When this login expires, run `deputy secret login %s`.\n", r.secret)
	}
	return err
}

// chooseCalendar turns the address of a CalDAV account into that of one of its calendars.
func (r *newResource) chooseCalendar(ctx context.Context) error {
	if r.Type != "calendar" || !slices.Contains(r.Keys, "user") || r.unchecked {
		return nil
	}
	_, c, err := r.draft(nil)
	if err != nil {
		return err
	}
	var found []calendar.Listed
	done := working("Looking for calendars")
	_, err = doctor.Borrow(ctx, host.New(r.db.Store, outline(c)), r.name, func(ctx context.Context, call tool.Call) (_ string, err error) {
		found, err = c.Catalog.Resources()[r.name].(*calendar.Resource).Calendars(ctx, call)
		return "", err
	})
	if done(); len(found) == 0 {
		return fmt.Errorf("no calendar was found, so nothing was saved; check the address and the password: %w", cmp.Or(err, errors.New("the account has none")))
	}
	choose, urls := question{text: "Which calendar?", flag: "--calendar"}, map[string]string{}
	for _, listed := range found {
		if listed.Name == "" || urls[listed.Name] != "" {
			listed.Name = listed.URL
		}
		urls[listed.Name], choose.choices = listed.URL, append(choose.choices, starter.Choice{Name: listed.Name})
	}
	if len(found) == 1 {
		r.calendar = cmp.Or(r.calendar, choose.choices[0].Name)
	}
	err = choose.ask(ctx, &r.calendar)
	r.settings["url"] = urls[r.calendar]
	return err
}
