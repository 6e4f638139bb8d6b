package say

import (
	"embed"
	"io/fs"
	"iter"
	"strings"
	"sync"
)

// Chinese is Simplified Chinese. Its catalogue is zh/*.txt, one file for each area. An entry is the English
// on one line and the Chinese on the next, with \n for a line break; an empty line separates entries.
// Commands, settings and tool names stay as they are typed, and %[2]s reorders arguments. The terms are:
//
//	admin 管理员      approval 审批   approve 批准   approver 审批人   bot 机器人
//	card 卡片         channel 频道    DM 私聊        gateway 网关      grant 授权
//	local-only 仅限本地   note 笔记   operator 运维人员   owner 所有者   pair 配对
//	request 请求      revoke 撤销     tool 工具
const Chinese Lang = "zh"

//go:embed zh/*.txt
var files embed.FS

// chinese is read when it is first spoken.
var chinese = sync.OnceValue(func() map[string]string {
	sentences := map[string]string{}
	for e := range entries() {
		sentences[e.english] = e.chinese
	}
	return sentences
})

type entry struct{ file, english, chinese string }

func entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		unescape := strings.NewReplacer(`\n`, "\n").Replace
		names, _ := fs.Glob(files, "zh/*.txt") // Embedded files cannot fail to be listed or read.
		for _, name := range names {
			text, _ := files.ReadFile(name)
			for pair := range strings.SplitSeq(strings.ReplaceAll(string(text), "\r", ""), "\n\n") {
				english, chinese, _ := strings.Cut(strings.Trim(pair, "\n"), "\n")
				if english != "" && !yield(entry{name, unescape(english), unescape(chinese)}) {
					return
				}
			}
		}
	}
}
