package policy_test

import (
	"encoding/json"
	"testing"

	"deputy/policy"
)

func jsonOf(v any) json.RawMessage {
	raw, _ := json.Marshal(v)
	return raw
}

func botWith(grants ...policy.Grant) *policy.Layer {
	rules := make([]policy.Rule, len(grants))
	for i, grant := range grants {
		rules[i] = policy.Rule{ID: int64(i + 1), Grant: grant}
	}
	return policy.NewLayer(policy.BotLayer, rules)
}

// tried reports whether patterns permit a value, and whether as a deny they catch it.
func tried(kind policy.Kind, value string, patterns ...string) (permits, catches bool) {
	tool := policy.Tool{Name: "t", Effect: policy.Read, Kinds: map[string]policy.Kind{"x": kind}}
	where, call := policy.Constraints{"x": patterns}, policy.Args{"x": jsonOf(value)}
	return policy.Chain{botWith(policy.Grant{Tool: "t", Where: where})}.Decide(tool, call).Mode == policy.Auto,
		policy.Chain{botWith(policy.Grant{Tool: "t"}, policy.Grant{Tool: "t", Mode: policy.Deny, Where: where})}.Decide(tool, call).Mode == policy.Deny
}

// patternCase lists the values that a pattern permits, those that it only catches, and those that it leaves alone.
type patternCase struct {
	pattern              string
	permits, catches, no []string
}

func checkPatterns(t *testing.T, kind policy.Kind, cases []patternCase) {
	t.Helper()
	for _, c := range cases {
		for want, values := range map[[2]bool][]string{{true, true}: c.permits, {false, true}: c.catches, {}: c.no} {
			for _, value := range values {
				if permits, catches := tried(kind, value, c.pattern); [2]bool{permits, catches} != want {
					t.Errorf("%q on %q: permits %v, catches %v", c.pattern, value, permits, catches)
				}
			}
		}
	}
}

func normal(kind policy.Kind, given string) (text string) {
	raw, _ := policy.Normalize(kind, jsonOf(given))
	_ = json.Unmarshal(raw, &text)
	return text
}

func TestNormalDestinations(t *testing.T) {
	for kind, cases := range map[policy.Kind]map[string]string{
		policy.Host: {
			"DB_1.Example.COM.": "db_1.example.com", "bücher.de": "xn--bcher-kva.de", "[::FFFF:10.0.1.5]": "10.0.1.5", "１０。０.１.５": "10.0.1.5", "2001:DB8:0::1": "2001:db8::1",
			"127.1": "", "2130706433": "", "0x7f.0.0.1": "", "010.0.0.1": "", "fe80::1%eth0": "", "-oProxyCommand": "", "a b": "", "a:22": "", "u@a": "", "": "", "a..b": "", "＊.a": "",
		},
		policy.URL: {
			"HTTPS://Example.com.:443": "https://example.com/", "http://a.com:080/x/../y/./z?q=a b#f": "http://a.com/y/z?q=a%20b#f", "http://[::ffff:1.2.3.4]:81/a%2Fb": "http://1.2.3.4:81/a%2Fb",
			"https://bücher.de/ä": "https://xn--bcher-kva.de/%C3%A4", "http://[2001:db8::1]/": "http://[2001:db8::1]/",
			"https://a.com@b.com": "", "file:///etc/passwd": "", "a.com": "", "http://127.1/": "", "http://a.com:99999": "",
			"http://a.com/d/%2e%2e/x": "", "http://a.com/d/..;/x": "", "http://a.com/d/%252e%252e/x": "", `http://a.com/d\x`: "",
		},
		policy.Address: {
			`"boss@corp.com" <Eve@Evil.com>`: "Eve@evil.com", "a@bücher.de (x@corp.com)": "a@xn--bcher-kva.de",
			"a@corp.com, b@evil.com": "", `"a@evil.com"@corp.com`: "", "a%evil.com@corp.com": "", "a@corp.com\r\nBcc: b@evil.com": "", "a@[10.0.0.1]": "", "a": "",
		},
	} {
		for given, want := range cases {
			if got := normal(kind, given); got != want || normal(kind, got) != want {
				t.Errorf("%s %q = %q, want %q", kind, given, got, want)
			}
		}
	}
}

func TestDestinationPatterns(t *testing.T) {
	type list = []string
	checkPatterns(t, policy.Host, []patternCase{
		{"10.0.1.*", list{"10.0.1.5", "::ffff:10.0.1.5"}, list{"10.0.1.05", "0xa.0.1.5"}, list{"10.0.1.5.example.com", "10.0.1.com", "10.0.11.5"}},
		{"10.*", list{"10.9.8.7"}, nil, list{"10.com", "110.0.0.1"}},
		{"10.0.0.0/23", list{"10.0.1.255"}, nil, list{"10.0.2.0", "a.com"}},
		{"*.Example.com", list{"a.example.com", "a.b.EXAMPLE.com."}, nil, list{"example.com", "aexample.com", "a.example.com.evil.com"}},
		{"web-*", list{"web-1"}, nil, list{"web-1.evil.com"}},
	})
	checkPatterns(t, policy.URL, []patternCase{
		{"https://a.com/docs/**", list{"https://A.com:443/docs", "https://a.com/%64ocs/x?y"}, list{"http://a.com/docs/x", "https://a.com:8443/docs", "https://a.com/docs%2Fx", "https://a.com@b.com/docs/"},
			list{"https://a.com/docs/../x", "https://a.com.b.com/docs/", "https://b.com/?https://a.com/docs/"}},
		{"*.a.com", list{"http://x.a.com/y"}, nil, list{"https://b.com/x.a.com", "https://b.com#.a.com"}},
		{"http://*", list{"http://a.com"}, nil, list{"https://a.com"}},
		{"[::1]:8080", list{"http://[::1]:8080/x"}, nil, list{"http://[::1]:8081"}},
	})
	checkPatterns(t, policy.Address, []patternCase{
		{"*@corp.com", list{"Eve <a@CORP.com>"}, list{"a@corp.com, b@evil.com"}, list{`"a@corp.com" <b@evil.com>`, "a@corp.com.evil.com"}},
		{"ceo@corp.com", list{"CEO@corp.com"}, list{"ceo+x@corp.com"}, list{"ceo2@corp.com"}},
	})
}

func TestNestedArguments(t *testing.T) {
	tool := policy.Tool{Name: "t", Effect: policy.Read, Kinds: map[string]policy.Kind{"filter.repo": policy.Text}}
	chain := policy.Chain{botWith(policy.Grant{Tool: "t", Where: policy.Constraints{"filter.repo": {"a"}}})}
	for call, want := range map[string]bool{
		`{"filter":{"repo":"a"}}`: true, `{"filter":[{"repo":"a"},[{"repo":["a","a"]}]]}`: true, `{"filter.repo":"a"}`: true,
		`{"filter":[{"repo":"a"},{"repo":"b"}]}`: false, `{"filter":[{"repo":"a"},{}]}`: false, `{"filter":[{"repo":"a"},{"repo":[]}]}`: false, `{"filter":"a"}`: false,
		`{"filter":{"repo":"a","Repo":"b"}}`: false, `{"filter.repo":"a","filter":{"repo":"b"}}`: false, `{}`: false,
	} {
		if got := chain.Decide(tool, args(t, call)).Mode; (got == policy.Auto) != want {
			t.Errorf("%s = %s", call, got)
		}
	}
}

func TestOnlyExpressGrantsNameAndPinADestination(t *testing.T) {
	tool := policy.Tool{Name: "t", Effect: policy.Read, Kinds: map[string]policy.Kind{"url": policy.URL}, Destination: "url"}
	to := func(pattern string) policy.Grant {
		return policy.Grant{Tool: "t", Where: policy.Constraints{"url": {pattern}}}
	}
	check := func(chain policy.Chain, host string, named bool, mode policy.Mode) {
		t.Helper()
		call := policy.Args{"url": jsonOf("https://" + host + "/x")}
		hosts, d := chain.Named(tool, call), chain.DecideAfter("a page", tool, call)
		if hosts.Has(host, "443") != named || hosts.Has(host, "5432") || d.Mode != mode || chain.Decide(tool, call).Mode != policy.Auto {
			t.Errorf("%s under %s: named %v, %s", host, chain.Limits(tool), hosts.Has(host, "443"), d.Mode)
		}
	}
	for pattern, host := range map[string]string{"a.com": "a.com", "*.a.com": "x.a.com", "*.internal": "wiki.internal", "10.0.1.*": "10.0.1.5", "10.0.0.0/8": "10.0.1.5"} {
		check(policy.Chain{botWith(to(pattern))}, host, true, policy.Auto)
	}
	for pattern, host := range map[string]string{"*": "a.com", "https://*/x": "a.com", "*.com": "a.com", "*a.com": "a.com", "a.*": "a.com", "*.github.io": "a.github.io", "0.0.0.0/0": "10.0.1.5"} {
		check(policy.Chain{botWith(to(pattern))}, host, false, policy.Ask)
	}
	open := botWith(policy.Grant{Tool: "t"})
	check(policy.Chain{open, policy.NewLayer(policy.ChannelLayer, []policy.Rule{{Grant: to("a.com")}})}, "a.com", false, policy.Ask)
	check(policy.Chain{botWith(to("a.com")), open}, "a.com", false, policy.Ask)
	check(policy.Chain{botWith(policy.Grant{Tool: "t", AutoWhen: policy.Constraints{"url": {"*"}}})}, "a.com", false, policy.Ask)
	check(policy.Chain{botWith(policy.Grant{Tool: "t", AutoWhen: policy.Constraints{"url": {"a.com"}}})}, "a.com", true, policy.Auto)
	check(policy.Chain{botWith(policy.Grant{Tool: "t", WhenTainted: policy.Auto})}, "a.com", false, policy.Auto)
}
