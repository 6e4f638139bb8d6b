package config

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"deputy/policy"
)

// shortestRetention outlasts the platforms' redelivery, which stored messages tell from what is new.
const shortestRetention = 48 * time.Hour

func (l *loader) budget(b *policy.Budget) func(*node) {
	tokens := limit(tokenCount)
	cost := func(target *policy.Money) func(*node) {
		return func(n *node) {
			if value(l, target, limit(money))(n); *target > 0 {
				l.needsPrices(n)
			}
		}
	}
	return func(n *node) {
		l.numbers(n, keys{
			"tokens_per_day":   value(l, &b.Day.Tokens, tokens),
			"tokens_per_month": value(l, &b.Month.Tokens, tokens),
			"tokens_per_run":   value(l, &b.Run.Tokens, tokens),
			"cost_per_day":     cost(&b.Day.Cost),
			"cost_per_month":   cost(&b.Month.Cost),
			"cost_per_run":     cost(&b.Run.Cost),
		})
	}
}

// needsPrices looks at every model, since /model can move a bot to any of them.
func (l *loader) needsPrices(n *node) {
	for _, name := range slices.Sorted(maps.Keys(l.config.Models)) {
		if m := l.config.Models[name]; m.Price == nil && !m.Local {
			l.fault(n.line, "%s would not count the model %s, which has no price; under models, give it price: {input: 3, output: 15} with what a million tokens cost", n.key, quote(name))
		}
	}
}

func (l *loader) price(n *node) *policy.Price {
	p := &policy.Price{}
	l.numbers(n, keys{"input": value(l, &p.Input, money), "cached_input": value(l, &p.CachedInput, money), "output": value(l, &p.Output, money)}, "input", "output")
	if n.get("cached_input") != nil && p.Input > 0 {
		p.CachedInput = max(p.CachedInput, 1) // Zero would stand for the price of input.
	}
	return p
}

var digitGroup = regexp.MustCompile(`^\d[\d.]*$`)

// numbers is fields for a mapping of numbers. Between braces, YAML cuts 1,000 into a value and a key.
func (l *loader) numbers(n *node, known keys, required ...string) {
	for _, child := range l.named(n) {
		if digitGroup.MatchString(child.key) {
			l.fault(child.line, "a number under %s %v", n.key, errComma)
			return
		}
	}
	l.fields(n, known, required...)
}

// limit adds the word unlimited to a format, and refuses zero, which people use for both nothing and no limit.
func limit[T ~int64](parse format[T]) format[T] {
	return func(text string) (T, error) {
		if strings.EqualFold(text, "unlimited") {
			return policy.Unlimited, nil
		}
		n, err := parse(text)
		if err == nil && n == 0 {
			err = errors.New("could mean nothing at all or no limit; write unlimited for no limit, or use /pause to stop a bot")
		}
		return n, err
	}
}

var (
	errComma      = errors.New("has a comma, which marks thousands in some countries and decimals in others; write 1000, 1_000 or 1k, and decimals as 0.25")
	writtenNumber = regexp.MustCompile(`^((?:\d{1,18}(?:_\d{3}){0,6})?(?:\.\d{1,18})?) ?([kKmMbB]?)$`)
	dottedGroups  = regexp.MustCompile(`^\d+(\.\d{3})+$`)
	multipliers   = map[string]int64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9}
)

func tokenCount(text string) (int64, error) {
	if dottedGroups.MatchString(text) {
		return 0, errors.New("has a dot, which marks thousands in some countries and decimals in others; write 1000, 1_000 or 1k")
	}
	return scaled(text, 1, "a whole number of tokens, such as 2000000, 2M or 500k")
}

func money(text string) (policy.Money, error) {
	n, err := scaled(strings.TrimPrefix(text, "$"), 1e6, "an amount of money with at most six decimals, such as $5 or 0.25")
	return policy.Money(n), err
}

// scaled reads a number exactly, as a whole count of parts of which one unit has perUnit.
func scaled(text string, perUnit int64, expected string) (int64, error) {
	const largest = 1e15 // Sums of many such amounts fit an int64.
	if strings.Contains(text, ",") {
		return 0, errComma
	}
	if match := writtenNumber.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		n, ok := new(big.Rat).SetString(strings.ReplaceAll(match[1], "_", ""))
		if ok && n.Mul(n, big.NewRat(perUnit*multipliers[strings.ToLower(match[2])], 1)).IsInt() {
			if n.Cmp(big.NewRat(largest, 1)) > 0 {
				return 0, errors.New("is too large; for no limit, write unlimited")
			}
			return n.Num().Int64(), nil
		}
	}
	return 0, fmt.Errorf("should be %s", expected)
}

func (l *loader) retention(n *node) {
	kept := func(text string) (time.Duration, error) {
		if text == "forever" {
			return 0, nil
		}
		d, err := duration(text)
		if err != nil || d < shortestRetention {
			return 0, errors.New("should be at least 2d, such as 90d, or forever")
		}
		return d, nil
	}
	r := &l.config.Retention
	l.fields(n, keys{"messages": value(l, &r.Messages, kept), "runs": value(l, &r.Runs, kept), "audit": value(l, &r.Audit, kept)})
}
