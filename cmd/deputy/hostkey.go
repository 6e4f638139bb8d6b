package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"deputy/adapters/resources/sshhost"
	"deputy/cmd/internal/config"
	"deputy/core/ops"
	"deputy/core/secret"
	"deputy/storage"
)

func (a *app) sshCommand() *cobra.Command {
	var fingerprint string
	accept := &cobra.Command{
		Use:     "accept RESOURCE HOST",
		Short:   "Show a host's key, and trust it if you agree",
		Example: "  deputy ssh accept prod web1\n  deputy ssh accept prod 10.0.1.7 --fingerprint SHA256:…",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			offer, err := a.scanHost(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			return acceptKey(cmd.Context(), offer, fingerprint)
		},
	}
	accept.Flags().StringVar(&fingerprint, "fingerprint", "", "accept without asking if the key has this `SHA256:…`")
	parent := &cobra.Command{Use: "ssh", Short: "Manage the host keys of ssh resources", Example: accept.Example}
	parent.AddCommand(accept)
	return parent
}

func (a *app) scanHost(ctx context.Context, name, host string) (sshhost.Offer, error) {
	c, err := a.load(true)
	if err != nil {
		return sshhost.Offer{}, err
	}
	if run := c.Catalog.Get(name + ".run"); run != nil {
		if resource, ok := run.Resource.(*sshhost.Resource); ok {
			ctx, cancel := context.WithTimeout(ctx, c.Resources[name].Timeout)
			defer cancel()
			return resource.Scan(ctx, host, func() (string, error) { return a.jumpCredential(ctx, c, name) })
		}
	}
	return sshhost.Offer{}, fmt.Errorf("the config has no resource %q of type ssh", name)
}

// jumpCredential borrows a resource's credential, and records that in the audit trail.
func (a *app) jumpCredential(ctx context.Context, c *config.Config, name string) (string, error) {
	r := c.Resources[name]
	if r.Secret == "" && r.Credential == "" {
		return "", errors.New("passing the jump host needs the resource's credential; export its variable")
	}
	db, err := a.openDatabase(ctx, c)
	if err != nil {
		return "", err
	}
	use := storage.Audit{Kind: storage.AuditSecret, Detail: storage.Detail{Account: ops.Operator.Account, Tool: name + ".run"}}
	loan, err := secret.Lend(ctx, db.Store, credentialOf(r), nil, use)
	return loan.Credential, errors.Join(err, db.close())
}

func acceptKey(ctx context.Context, offer sshhost.Offer, expected string) error {
	fmt.Printf("%s shows the %s key %s\n", offer.Address, offer.Type, offer.Fingerprint)
	if expected != "" && expected != offer.Fingerprint {
		return errors.New("that is not the fingerprint you gave; nothing was accepted")
	}
	if offer.Known {
		fmt.Println("It is trusted already.")
		return nil
	}
	if len(offer.Replaces) > 0 {
		fmt.Printf("WARNING: the key has changed from %s. Unless the host was reinstalled, another machine may be posing as it.\n", strings.Join(offer.Replaces, ", "))
	}
	if expected == "" {
		fmt.Print("On the host, `ssh-keyscan localhost | ssh-keygen -lf -` lists its fingerprints.\nTrust this key? Type yes: ")
		answer, _ := awaitInput(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') }) // No answer is a no.
		if strings.TrimSpace(answer) != "yes" {
			return errors.New("nothing was accepted")
		}
	}
	return printUnless(offer.Accept(), "Accepted. It is in force from the next call.")
}
