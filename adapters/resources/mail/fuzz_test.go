package mail

import (
	"testing"
)

func FuzzMessage(f *testing.F) {
	f.Add([]byte("Subject: =?iso-8859-1?q?caf=E9?=\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n" +
		"--b\r\nContent-Type: text/html; charset=gbk\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>a <a href=3Dx>b</a>\r\n" +
		"--b\r\nContent-Type: message/rfc822\r\n\r\nFrom: a@example.com\r\n\r\nhi\r\n" +
		"--b\r\nContent-Disposition: attachment; filename*=utf-8''a.txt\r\nContent-Transfer-Encoding: base64\r\n\r\naGk=\r\n--b--\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for i, a := range parse(raw).attachments {
			if i >= maxParts || a.Number != i+1 || a.Bytes != len(a.data) {
				t.Fatalf("%q has the attachment %d: %+v", raw, i, a)
			}
		}
	})
}
