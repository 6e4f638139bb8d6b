package say

import (
	"errors"
	"testing"
)

func TestOtherPeoplesTextStaysText(t *testing.T) {
	var refusal *Error
	if !errors.As(Errorf("%s is not enabled.", Literal("a_b\n*")), &refusal) {
		t.Fatal("Errorf did not return an *Error")
	}
	for _, c := range [][2]string{
		{Text("*a* [b](c)\n<d>"), `\*a\* \[b\](c) \<d\>`},
		{Code("a\nb"), "`a b`"},
		{Code("`a``"), "``` `a`` ```"},
		{Block("a\n```"), "````\na\n```\n````"},
		{Line(" a\u202e\x1b\r\n b "), "a b"},
		{Reveal("é a\u200b\u00a0\U000e0041"), `é a\u200b\u00a0\udb40\udc41`},
		{Clip("日本語", 3), "日本語"},
		{Clip("日本語だ", 3), "日本…"},
		{refusal.In(""), `a\_b \* is not enabled.`},
		{refusal.Error(), "a_b * is not enabled."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
