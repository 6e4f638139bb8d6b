package memory

import (
	"strings"
	"sync"

	"github.com/kljensen/snowball/english"
)

// irregular maps the English forms that a stemmer cannot undo, so that "what did we buy?" finds "we bought".
// Those that are also other common words, such as "left" and "rose", are not in it.
var irregular = func() map[string]string {
	bases := map[string]string{}
	for group := range strings.SplitSeq(`become became, begin began begun, break broke broken, bring brought, build built, buy bought,
		catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten,
		fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
		get got gotten, give gave given, go went gone goes, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
		know knew known, lead led, lend lent, lose lost, make made, man men, mean meant, meet met, pay paid, ride rode ridden, run ran,
		say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
		stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
		understand understood, wake woke, wear wore worn, win won, woman women, write wrote written`, ",") {
		forms := strings.Fields(group)
		for _, form := range forms[1:] {
			bases[form] = forms[0]
		}
	}
	return bases
}()

// stems remembers the stems of recent words, since stemming is most of the work of an import.
var stems = struct {
	sync.Mutex
	of map[string]string
}{of: map[string]string{}}

const maxStems = 20000

func stem(word string) string {
	if base, ok := irregular[word]; ok {
		word = base
	}
	stems.Lock()
	defer stems.Unlock()
	found, ok := stems.of[word]
	if !ok {
		if len(stems.of) == maxStems {
			clear(stems.of)
		}
		found = english.Stem(word, false)
		stems.of[word] = found
	}
	return found
}
