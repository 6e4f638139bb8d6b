package e2e

import (
	"fmt"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func TestLanguageIsThePersonsThenTheChannelsThenTheLocales(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		li, wu := r.User("li"), r.User("wu")
		li.Locale, r.ana.Locale = "zh-CN", "zh-CN"
		chinese, english, unset := r.Group("zh", r.ana, r.ben), r.Group("en", li, wu), r.Group("unset", li, r.ben)
		r.writeConfig(r.connections() + fmt.Sprintf(`people:
  ana: {accounts: [%s], admin: true, language: en}
  ben: {accounts: [%s]}
  li: {accounts: [%s]}
  wu: {accounts: [%s], language: zh}
channels:
  %s: {language: zh}
  %s: {language: en}
  %s: {}
`, r.id(r.ana.ID), r.id(r.ben.ID), r.id(li.ID), r.id(wu.ID), r.id(chinese.Channel), r.id(english.Channel), r.id(unset.Channel)))
		r.start()
		const inEnglish, inChinese = "No tools are granted", "这里未授予任何工具"
		r.ask(r.ana, chinese, "/tools", inEnglish)
		r.ask(wu, english, "/tools", inChinese)
		r.ask(r.ben, chinese, "/help", "列出命令")
		r.ask(r.ben, unset, "/tools", inEnglish)
		if platform == chat.Discord { // Discord tells a locale only with an interaction.
			r.Say(chattest.Speech{From: li, Place: unset, Text: "/status", Command: true})
			r.wait("the status in Chinese", func(s chattest.Sent) bool { return strings.Contains(s.Text, "这里的请求") })
		}
		if platform != chat.Slack { // The Slack fake gives everyone the same locale.
			r.ask(li, unset, "/tools", inChinese)
		}
		r.ask(li, english, "/tools", inEnglish)
	})
}

func TestACardAndItsRefusalsAreInChinese(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permit("{tool: tickets.post, mode: ask, where: {path: /first}}", "language: zh")
		d.open()
		d.ask(d.ben, d.group, "/tools", "仅在以下情况允许：path 匹配")
		card := d.propose(d.ben, d.group, "first")
		for _, want := range []string{"需要审批：tickets.post", "请求人", "频道", "原因", `按机器人的授权，当 path 匹配 "/first" 时`, "过期时间"} {
			mustHold(t, card.Text, want)
		}
		d.Click(d.ben, card, "批准")
		d.whispers(d.ben, "你不是该请求的审批人。")
		d.Click(d.ana, card, "批准")
		d.shows(card, "已由 ana 批准。 已完成。", 0)
		d.effects("POST /first")
		mustHold(t, strings.Join(d.queryText("select payload::text from audit where payload is not null"), "\n"), "grants require approval for tickets.post if path matches")
	})
}

func TestEnableAlwaysOnTheCommandLine(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	group := r.Group("ops", r.ana)
	r.configure("")
	r.start()
	r.Say(chattest.Speech{From: r.ana, Place: group, Text: "hello", Mention: true})
	r.wait("the hint to enable", func(s chattest.Sent) bool { return strings.Contains(s.Text, "not enabled here") })
	r.cli("enable", "ops", "--tools", "none", "--always")
	r.answerTo(chattest.Speech{From: r.ana, Place: group, Text: "unaddressed"}, "echo ana: unaddressed")
}
