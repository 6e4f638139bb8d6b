package gate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// recentSources is how many of a conversation's messages, and how many of its searches, are looked through.
const recentSources = 50

// given reports that a tainted run's call goes to a URL which the model did not choose:
// the requester wrote it, or a search in this conversation found it.
func given(tx *storage.Tx, catalog *tool.Catalog, r Request) (bool, error) {
	t := catalog.Get(r.Call.Tool)
	if r.Run.Outside == "" || t == nil || t.Kinds[t.Destination] != policy.URL {
		return false, nil
	}
	var wanted string
	if args, invalid := t.Parse(r.Call.Arguments); invalid != nil || json.Unmarshal(args.At(t.Destination), &wanted) != nil {
		return false, nil //nolint:nilerr // Bad arguments are refused by the decision.
	}
	same := func(text string) bool {
		u, err := policy.NormalURL(text)
		return err == nil && u.String() == wanted
	}
	words, err := tx.OwnWords(r.Run, recentSources)
	if err != nil || slices.ContainsFunc(urlsIn(strings.Join(words, "\n")), same) {
		return err == nil, err
	}
	found, err := searchResults(tx, catalog, r.Run)
	return err == nil && slices.ContainsFunc(found, same), err
}

var written = regexp.MustCompile("(?i)https?://[^\\s<>\"`|，。；！？、（）「」]+")

// urlsIn lists the readings of each URL in a text, since punctuation or a word of Chinese may follow it with no space.
func urlsIn(text string) (urls []string) {
	for _, url := range written.FindAllString(text, 1000) {
		bare := strings.TrimRight(url, ".,;:!?'*_")
		urls = append(urls, url, bare, strings.TrimSuffix(bare, ")"), strings.TrimRight(url, ".,;:!?'*_)]"))
		if end := strings.IndexFunc(url, func(r rune) bool { return r > unicode.MaxASCII }); end > 0 {
			urls = append(urls, url[:end])
		}
	}
	return urls
}

func searchResults(tx *storage.Tx, catalog *tool.Catalog, run *storage.Run) (urls []string, err error) {
	var searches []string
	for _, t := range catalog.All() {
		if t.Spec.Search {
			searches = append(searches, t.Name)
		}
	}
	calls, err := tx.CallsOf(run, searches, recentSources)
	for _, call := range calls {
		data := call.Result.Data
		if call.Result.Cut {
			blob, err := tx.Blob(run.ConversationID, call.Result.Handle)
			if err != nil {
				return nil, err
			} else if blob != nil {
				data = blob.Data
			}
		}
		var answer struct{ Results []struct{ URL string } }
		_ = json.Unmarshal(data, &answer) // Data of another shape vouches for nothing.
		for _, result := range answer.Results {
			// A URL that the engine merely repeats from the query is the model's own.
			if !strings.Contains(call.Arguments, strings.TrimSuffix(result.URL, "/")) {
				urls = append(urls, result.URL)
			}
		}
	}
	return urls, err
}
