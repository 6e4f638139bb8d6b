package mail

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	netmail "net/mail"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2"

	"deputy/core/tool"
	"deputy/policy"
)

const (
	question = "From: Ben <ben@example.com>\nReply-To: other@example.net\nCc: cy@example.com\nMessage-ID: <2@x>\nReferences: <0@x>\n <1@x>\n" +
		"Subject: =?utf-8?q?Lunch=0D=0ABcc:_eve@example.net?=\n\nAt noon?\n"
	// 镕 is in GBK only, though the label says GB2312, as it does in much real mail.
	chinese = "From: =?gbk?B?1cXI/Q==?= <z@example.cn>\nSubject: =?gb2312?B?xOO6ww==?=\nContent-Type: text/plain; charset=gb2312\n\n\xc4\xe3\xba\xc3\xe9\x46\n"
	latin   = "Subject: =?iso-8859-1?q?Gr=FC=DFe?=\nContent-Type: text/html; charset=iso-8859-15\nContent-Transfer-Encoding: quoted-printable\n\n" +
		"<style>p{color:red}</style><div>5 =A4 &amp; up</div><table><tr><td>a</td><td>b</td></tr></table><a href=3D\"https://example.com/pay\">Pay</a><script>x()</script>\n"
	mixed = "Subject: Files\nContent-Type: multipart/mixed; boundary=m\n\n--m\nContent-Type: multipart/alternative; boundary=a\n\n" +
		"--a\n\nplain version\n--a\nContent-Type: text/html\n\n<b>rich version</b>\n--a--\n" +
		"--m\nContent-Type: text/csv; charset=gbk; name=\"=?gbk?B?xOO6ww==?=.csv\"\n\n1,\xc4\xe3\n" +
		"--m\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\niVBORw0KGgoAAAAN\n" +
		"--m\nContent-Type: message/rfc822\n\nSubject: Inner\n\ninner text\n--m--\n"
	hello = `"subject":"Hello","body":"Hi"`
)

func TestMailbox(t *testing.T) {
	t.Parallel()
	d := startDovecot(t, "")
	as := func(t *testing.T, name string) caller {
		return open(t, Options{User: name, IMAP: Server{Address: d.secure}})
	}

	t.Run("search and read", func(t *testing.T) {
		d.mailbox(t, "reader", question, chinese, latin, mixed)
		c := as(t, "reader")
		ids := c.ids(`{}`)
		c.ok("read", `{"id":`+ids[3]+`}`, `"text":"At noon?"`, `"reply_to":[{"address":"other@example.net"}]`, `"cc":[{"address":"cy@example.com"}]`)
		c.ok("read", `{"id":`+ids[2]+`}`, `"name":"张三"`, `"subject":"你好"`, `"text":"你好镕"`)
		c.ok("read", `{"id":`+ids[1]+`}`, `"subject":"Grüße"`, `"text":"5 € & up\na b\nPay <https://example.com/pay>"`)
		c.ok("read", `{"id":`+ids[0]+`}`, `}],"text":"plain version"`, `{"number":1,"name":"你好.csv","type":"text/csv"`)
		c.ok("read", `{"attachment":1,"id":`+ids[0]+`}`, `"text":"1,你"`)
		c.fails("read", `{"attachment":2,"id":`+ids[0]+`}`, tool.Failed, "cannot be read")
		c.ok("read", `{"attachment":3,"id":`+ids[0]+`}`, `Subject: Inner\n\ninner text`)
		c.fails("read", `{"attachment":4,"id":`+ids[0]+`}`, tool.NotFound, "3 attachments")
		for query, want := range map[string][]string{
			`{"unread":true}`: ids, `{"unread":false}`: nil, `{"subject":"你好"}`: ids[2:3], `{"from":"ben@","text":"noon"}`: ids[3:],
			`{"limit":2,"offset":1}`: ids[1:3], `{"offset":9}`: nil, `{"since":"2000-01-01"}`: ids, `{"before":"2000-01-01"}`: nil,
			`{"text":"x\"\r\nA LOGOUT"}`: nil,
		} {
			if got := c.ids(query); !slices.Equal(got, want) {
				t.Errorf("%s finds %v, want %v", query, got, want)
			}
		}
		c.ok("search", `{"limit":3}`, `"total":4`, `"next_offset":3`)
		c.ok("folders", `{}`, `["Entwürfe","Gesendet","INBOX"]`)
		c.fails("search", `{"since":"Monday"}`, tool.InvalidArguments, "YYYY-MM-DD")
		c.fails("search", `{"folder":"Nope"}`, tool.NotFound, "no folder")
		c.fails("read", `{"id":"INBOX:1:0"}`, tool.InvalidArguments, "not a message's id")
		if log := must(os.ReadFile(d.log)); !strings.Contains(string(log), "name=Deputy") {
			t.Errorf("no IMAP ID in %s", log)
		}
	})

	t.Run("an id never names another message", func(t *testing.T) {
		other, c := d.mailbox(t, "renumbered"), as(t, "renumbered")
		check(t, other.Create("a:b", nil).Wait())
		deliver(other, "a:b", question)
		id := c.ids(`{"folder":"a:b"}`)[0]
		c.ok("read", `{"id":`+id+`}`, "noon")
		check(t, errors.Join(other.Delete("a:b").Wait(), other.Create("a:b", nil).Wait()))
		deliver(other, "a:b", chinese)
		c.fails("read", `{"id":`+id+`}`, tool.NotFound, "renumbered")
		c.fails("archive", `{"ids":[`+id+`]}`, tool.NotFound, "renumbered")
	})

	t.Run("draft", func(t *testing.T) {
		d.mailbox(t, "drafter", question)
		c := as(t, "drafter")
		c.ok("draft", `{"to":["ben@example.com"],"body":"Yes","id":`+c.ids(`{}`)[0]+`}`, `"draft":"Entwürfe:`)
		c.ok("read", `{"id":`+c.ids(`{"folder":"drafts"}`)[0]+`}`, `"subject":"Re: Lunch`, `"text":"Yes"`)
	})

	t.Run("reply", func(t *testing.T) {
		d.mailbox(t, "ana@example.com", question)
		relay := startRelay(t, TLS, "PLAIN")
		c := open(t, Options{IMAP: Server{Address: d.secure}, SMTP: Server{Address: relay.address}, SaveSent: true})
		c.ok("reply", `{"to":["ben@example.com"],"body":"Yes","id":`+c.ids(`{}`)[0]+`}`, `{"sent_to":["ben@example.com"]}`)
		got := <-relay.delivered
		header := must(netmail.ReadMessage(strings.NewReader(got.data))).Header
		if !slices.Equal(got.to, []string{"ben@example.com"}) || header.Get("In-Reply-To") != "<2@x>" || header.Get("References") != "<0@x> <1@x> <2@x>" ||
			header.Get("Subject") != "Re: Lunch Bcc: eve@example.net" || header["Bcc"] != nil || header["Cc"] != nil {
			t.Errorf("%+v", got)
		}
		c.ok("search", `{"folder":"sent"}`, `"total":1`, "Gesendet:")
	})

	t.Run("logging in", func(t *testing.T) {
		for _, options := range []Options{
			{IMAP: Server{d.plain, StartTLS}}, {IMAP: Server{d.plain, Plaintext}}, {IMAP: Server{Address: d.secure}, XOAuth2: true},
		} {
			c := open(t, options)
			c.ok("folders", `{}`, "INBOX")
			c.credential = "wrong"
			c.fails("folders", `{}`, tool.Failed, "logging in")
		}
		open(t, Options{IMAP: Server{Address: d.plain}}).fails("folders", `{}`, tool.Unavailable, "TLS")
		for _, server := range []Server{{d.plain, StartTLS}, {d.secure, TLS}} {
			c := open(t, Options{IMAP: server})
			c.roots = nil
			c.fails("folders", `{}`, tool.Unavailable, "certificate")
		}
	})
}

func TestArchiveTouchesNothingElse(t *testing.T) {
	t.Parallel()
	for capabilities, left := range map[string]uint32{"MOVE UIDPLUS": 2, "UIDPLUS": 2, "": 4} {
		t.Run(capabilities, func(t *testing.T) {
			t.Parallel()
			d := startDovecot(t, "imap_capability = IMAP4rev1 "+capabilities+"\n")
			other, c := d.mailbox(t, "ana@example.com", question, chinese, latin, mixed), open(t, Options{IMAP: Server{Address: d.secure}})
			ids := c.ids(`{}`)
			must(other.Select("INBOX", nil).Wait())
			check(t, other.Store(imap.SeqSetNum(1), &imap.StoreFlags{Op: imap.StoreFlagsAdd, Flags: []imap.Flag{imap.FlagDeleted}}, nil).Close())
			c.ok("archive", `{"ids":[`+ids[0]+`,`+ids[1]+`]}`, `"archived":2`)
			c.fails("archive", `{"ids":[`+ids[2]+`,`+ids[1]+`]}`, tool.NotFound, "moved or deleted")
			c.ok("search", `{"folder":"archive","unread":true}`, `"total":2`, "Files", "Grüße")
			c.ok("search", `{}`, `"total":1`, "你好")
			if got := must(other.Select("INBOX", nil).Wait()).NumMessages; got != left {
				t.Errorf("%d messages are left, want %d", got, left)
			}
		})
	}
}

func TestSend(t *testing.T) {
	for security, mechanism := range map[Security]string{TLS: "XOAUTH2", StartTLS: "LOGIN", Plaintext: "PLAIN"} {
		relay := startRelay(t, security, mechanism)
		c := open(t, Options{SMTP: Server{relay.address, security}, XOAuth2: mechanism == "XOAUTH2"})
		c.ok("send", `{"to":["b@example.com","c@example.com"],"cc":["c@example.com"],"subject":"季度 report","body":"one\n.\nMAIL FROM:<x>",
			"attachments":[{"name":"数据.csv","content":"a,ü\n"}]}`)
		got := <-relay.delivered
		body := parse([]byte(got.data))
		if got.mechanism != mechanism || got.from != "ana@example.com" || !slices.Equal(got.to, []string{"b@example.com", "c@example.com"}) ||
			!strings.Contains(got.data, "\nTo: <b@example.com>\r\n") || !strings.Contains(got.data, "\nCc: <c@example.com>\r\n") ||
			!strings.Contains(body.heading, "Subject: 季度 report\n") || body.text != "one\n.\nMAIL FROM:<x>" ||
			body.attachments[0].Name != "数据.csv" || string(body.attachments[0].data) != "a,ü\n" {
			t.Errorf("%+v\n%+v", got, body)
		}
		c.credential = "wrong"
		c.fails("send", `{"to":["b@example.com"],`+hello+`}`, tool.Failed, "logging in")
	}
}

func TestSendFailures(t *testing.T) {
	relay := startRelay(t, Plaintext, "PLAIN")
	c := open(t, Options{SMTP: Server{relay.address, Plaintext}})
	for _, arguments := range []string{
		`{"to":["b@example.com\r\nBcc: e@example.net"],` + hello + `}`,
		`{"to":["b@example.com, e@example.net"],` + hello + `}`,
		`{"to":["b@example.com"],"cc":["e@example.net"],` + hello + `}`,
		`{"to":[],` + hello + `}`,
		`{"to":["b@example.com"],"body":"","subject":"a\r\nBcc: e@example.net"}`,
		`{"to":["b@example.com"],"body":"","subject":"=?utf-8?q?other?="}`,
		`{"to":["b@example.com"],"attachments":[{"name":"a\nX 1","content":""}],` + hello + `}`,
	} {
		c.fails("send", arguments, tool.InvalidArguments, "")
	}
	c.fails("send", `{"to":["b@example.com","nobody@example.com"],`+hello+`}`, tool.Failed, "nobody@example.com")
	c.fails("send", `{"to":["spam@example.com"],`+hello+`}`, tool.Failed, "looks like spam")
	open(t, Options{SMTP: Server{relay.address, StartTLS}}).fails("send", `{"to":["b@example.com"],`+hello+`}`, tool.Unavailable, "STARTTLS")
	if len(relay.delivered) > 0 {
		t.Fatalf("delivered %+v", <-relay.delivered)
	}

	_, err := c.try("send", `{"to":["lost@example.com"],`+hello+`}`)
	if _, definite := errors.AsType[*tool.Error](err); err == nil || definite || len(relay.delivered) != 1 {
		t.Errorf("a lost answer gives %#v, with %d deliveries", err, len(relay.delivered))
	}
	// The relay is no IMAP server, so the copy fails.
	open(t, Options{SMTP: Server{relay.address, Plaintext}, IMAP: Server{Address: relay.address}, SaveSent: true}).
		ok("send", `{"to":["b@example.com"],`+hello+`}`, "was sent, but")
}

func TestSilentServerEndsWithTheContext(t *testing.T) {
	listener := listen()
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conn := must(listener.Accept())
		cancel()
		<-t.Context().Done()
		conn.Close()
	}()
	_, err := open(t, Options{IMAP: Server{listener.Addr().String(), Plaintext}}).Call(ctx, tool.Call{Action: "folders", Args: policy.Args{}})
	if definite, ok := errors.AsType[*tool.Error](err); !ok || definite.Code != tool.Unavailable {
		t.Errorf("%#v", err)
	}
}

func TestDamagedMessagesSaySo(t *testing.T) {
	var deep strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&deep, "Content-Type: multipart/mixed; boundary=b%dx\n\n--b%[1]dx\n", i)
	}
	for raw, want := range map[string]string{
		deep.String(): "",
		"Content-Type: text/plain; charset=nope\n\nstill here":                                           "still here",
		"Content-Type: multipart/mixed; boundary=b\n\n--b\n\ncut off":                                    "cut off",
		"Content-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte("abc")) + "!": "abc",
	} {
		if got := parse([]byte(raw)); !got.damaged || got.text != want {
			t.Errorf("%.60q: %+v", raw, got)
		}
	}
}
