package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/emersion/go-smtp"

	"deputy/core/chat"
)

// envelopes is an SMTP session that reports each recipient.
type envelopes chan string

func (envelopes) Reset()                               {}
func (envelopes) Logout() error                        { return nil }
func (envelopes) Mail(string, *smtp.MailOptions) error { return nil }
func (envelopes) Data(io.Reader) error                 { return nil }

func (e envelopes) Rcpt(to string, _ *smtp.RcptOptions) error {
	e <- to
	return nil
}

func TestACalendarIsReadFreelyAndMailGoesOnlyWhereGrantedAndApproved(t *testing.T) {
	t.Parallel()
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART:20270301\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n")
	}))
	defer feed.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	recipients := make(envelopes, 10)
	relay := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return recipients, nil }))
	go func() { _ = relay.Serve(listener) }()
	defer relay.Close()

	d := newDesk(t, chat.Telegram)
	d.permit(`days.*, {tool: mail.send, where: {to: "*@example.com"}}`, "")
	d.rewrite("resources:\n", fmt.Sprintf("resources:\n  days: {type: calendar, feed: %q}\n  mail: {type: mail, from: ana@example.com, smtp: %q, smtp_security: plaintext}\n",
		feed.URL, listener.Addr()))
	d.open()
	d.does("agenda", oneCall("days_list", `{"from":"2027-03-01","to":"2027-03-01"}`))
	send := func(name, addresses string) chat.Place {
		return d.request(d.ana, d.dm, name, oneCall("mail_send", `{"subject":"Agenda","body":"Hi",`+addresses+`}`))
	}
	d.hears(send("outside", `"to":["ben@example.com","eve@example.net"]`), "outside ended not_allowed")
	send("inside", `"to":["Ben <ben@example.com>"]`)
	card := d.card("ben@example.com")
	if len(recipients) > 0 {
		t.Fatalf("mail went to %s without approval", <-recipients)
	}
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "inside ended ok")
	if to := receive(t, "a recipient", recipients); to != "ben@example.com" || len(recipients) > 0 {
		t.Errorf("mail went to %s and %d others", to, len(recipients))
	}
}
