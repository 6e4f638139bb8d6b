// Package reckon does the arithmetic that models get wrong: on numbers and on dates. Its errors are sentences for a model.
package reckon

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

const (
	maxExpression = 2000
	// maxBits bounds every number on the way, to about 1,200 digits.
	maxBits = 4096
	// digits is how many significant digits an inexact answer has at least.
	digits = 30
)

var (
	token       = regexp.MustCompile(`(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?|\*\*|[a-zA-Z]+|\S`)
	errTooLarge = errors.New("a number has more than about 1,200 digits")
	errByZero   = errors.New("division by zero")
)

// Calculate evaluates an expression on fractions, and returns a decimal that is exact unless it says otherwise.
func Calculate(expression string) (decimal string, exact bool, err error) {
	if len(expression) > maxExpression {
		return "", false, fmt.Errorf("the expression is longer than %d bytes", maxExpression)
	}
	p := &parser{tokens: token.FindAllString(expression, -1)}
	value := p.sum()
	if len(p.tokens) > 0 {
		p.fail(fmt.Errorf("unexpected %q", p.tokens[0]))
	}
	if p.err != nil {
		return "", false, p.err
	}
	places, ends := value.FloatPrec()
	if !ends || p.rounded {
		places = digits + max(0, len(value.Denom().String())-len(value.Num().String()))
	}
	return value.FloatString(places), ends && !p.rounded, nil
}

// parser descends recursively, evaluating as it goes. After its first error all that is left is zero.
type parser struct {
	tokens  []string
	rounded bool
	err     error
}

func (p *parser) fail(err error) *big.Rat {
	if p.tokens = nil; p.err == nil {
		p.err = err
	}
	return new(big.Rat)
}

// take consumes and returns the next token if it is one of these.
func (p *parser) take(wanted ...string) (taken string) {
	if len(p.tokens) > 0 && slices.Contains(wanted, p.tokens[0]) {
		taken, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return taken
}

func bits(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }

func (p *parser) bounded(x *big.Rat) *big.Rat {
	if bits(x) > maxBits {
		return p.fail(errTooLarge)
	}
	return x
}

func (p *parser) sum() *big.Rat     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *big.Rat { return p.chain(p.signed, "*", "/") }

func (p *parser) chain(operand func() *big.Rat, operators ...string) *big.Rat {
	x := operand()
	for operator := p.take(operators...); operator != ""; operator = p.take(operators...) {
		switch y := operand(); {
		case operator == "+":
			x.Add(x, y)
		case operator == "-":
			x.Sub(x, y)
		case operator == "*":
			x.Mul(x, y)
		case y.Sign() == 0:
			return p.fail(errByZero)
		default:
			x.Quo(x, y)
		}
		x = p.bounded(x)
	}
	return x
}

// signed binds less tightly than a power, so that -2^2 is -4.
func (p *parser) signed() *big.Rat {
	switch p.take("+", "-") {
	case "+":
		return p.signed()
	case "-":
		return new(big.Rat).Neg(p.signed())
	}
	x := p.atom()
	if p.take("^", "**") != "" {
		return p.power(x, p.signed())
	}
	return x
}

func (p *parser) power(x, y *big.Rat) *big.Rat {
	n := new(big.Int).Abs(y.Num())
	switch {
	case !y.IsInt():
		return p.fail(errors.New("an exponent must be whole; there is sqrt(x)"))
	case n.BitLen() > 20 || int(n.Int64())*(bits(x)-1) > maxBits:
		return p.fail(errTooLarge)
	case y.Sign() < 0 && x.Sign() == 0:
		return p.fail(errByZero)
	case y.Sign() < 0:
		x.Inv(x)
	}
	return p.bounded(new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), n, nil), new(big.Int).Exp(x.Denom(), n, nil)))
}

func (p *parser) atom() *big.Rat {
	if len(p.tokens) == 0 {
		return p.fail(errors.New("the expression ends too early"))
	}
	if p.take("(") != "" {
		return p.closed(p.sum())
	}
	word := p.take(p.tokens[0])
	if x, isNumber := new(big.Rat).SetString(word); isNumber {
		return p.bounded(x)
	}
	if p.take("(") == "" {
		return p.fail(fmt.Errorf("unexpected %q", word))
	}
	args := []*big.Rat{p.sum()}
	for p.take(",") != "" {
		args = append(args, p.sum())
	}
	return p.closed(p.bounded(p.function(strings.ToLower(word), args)))
}

func (p *parser) closed(x *big.Rat) *big.Rat {
	if p.take(")") == "" {
		return p.fail(errors.New(`a ")" is missing`))
	}
	return x
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

func (p *parser) function(name string, args []*big.Rat) *big.Rat {
	x, y, one, two := args[0], args[len(args)-1], len(args) == 1, len(args) == 2
	switch {
	case name == "min":
		return slices.MinFunc(args, (*big.Rat).Cmp)
	case name == "max":
		return slices.MaxFunc(args, (*big.Rat).Cmp)
	case name == "abs" && one:
		return x.Abs(x)
	case name == "floor" && one:
		return floor(x)
	case name == "ceil" && one:
		return x.Neg(floor(x.Neg(x)))
	case name == "mod" && two && y.Sign() != 0:
		return x.Sub(x, y.Mul(y, floor(new(big.Rat).Quo(x, y))))
	case name == "round" && one:
		x.SetString(x.FloatString(0))
		return x
	case name == "round" && two && y.IsInt() && y.Sign() >= 0 && y.Num().BitLen() <= 8:
		x.SetString(x.FloatString(int(y.Num().Int64())))
		return x
	case name == "sqrt" && one && x.Sign() >= 0:
		return p.root(x)
	}
	return p.fail(fmt.Errorf("%.20s cannot be called so; there are min, max, abs(x), floor(x), ceil(x), mod(x, y) for y other than 0, "+
		"round(x, places) for 0 to 255 places, and sqrt(x) for x from 0", name))
}

// root is √(ab)/b for a/b, taken to twice the digits that are shown.
func (p *parser) root(x *big.Rat) *big.Rat {
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(2*digits), nil)
	square := new(big.Int).Mul(x.Num(), x.Denom())
	root := new(big.Int).Sqrt(square.Mul(square, scale).Mul(square, scale))
	p.rounded = p.rounded || new(big.Int).Mul(root, root).Cmp(square) != 0
	return new(big.Rat).SetFrac(root, scale.Mul(scale, x.Denom()))
}
