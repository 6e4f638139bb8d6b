package say

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

func TestCatalogueMatchesTheSource(t *testing.T) {
	spoken, translated := spokenSentences(t), map[string]string{}
	for e := range entries() {
		switch {
		case translated[e.english] != "":
			t.Errorf("%s repeats %q from %s", e.file, e.english, translated[e.english])
		case spoken[e.english] == "":
			t.Errorf("%s translates %q, which nothing says", e.file, e.english)
		case !strings.ContainsFunc(e.chinese, func(r rune) bool { return r > unicode.MaxASCII }):
			t.Errorf("%s has no Chinese for %q", e.file, e.english)
		case !maps.Equal(verbs(e.english), verbs(e.chinese)) || strings.Count(e.english, "\n") != strings.Count(e.chinese, "\n"):
			t.Errorf("%s: the verbs or lines of %q do not fit %q", e.file, e.chinese, e.english)
		}
		translated[e.english] = e.file
	}
	missing := map[string]string{}
	for _, sentence := range slices.Sorted(maps.Keys(spoken)) {
		if translated[sentence] == "" {
			missing[spoken[sentence]] += strings.ReplaceAll(sentence, "\n", `\n`) + "\nTRANSLATION\n\n"
		}
	}
	for _, path := range slices.Sorted(maps.Keys(missing)) {
		t.Errorf("%s says what has no translation. Paste the entries printed for it into a file in core/say/zh.", path)
		fmt.Printf("For %s:\n\n%s", path, missing[path]) // Not through t, which would indent them.
	}
}

func TestSpeaksChineseAndFallsBackToEnglish(t *testing.T) {
	for _, c := range [][2]string{
		{Chinese.F("Granted %s in %s.", "a", "b"), "已在 b 授予 a。"},
		{Chinese.T("Not in the catalogue."), "Not in the catalogue."},
		{Lang("en").T("Approve"), "Approve"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

var verb = regexp.MustCompile(`%([-+# 0-9.]*)(?:\[(\d+)\])?(.?)`)

// verbs returns the ways in which a format uses its arguments, such as "2 d".
func verbs(format string) map[string]bool {
	uses, arg := map[string]bool{}, 0
	for _, match := range verb.FindAllStringSubmatch(format, -1) {
		if match[3] == "%" {
			continue
		}
		if arg++; match[2] != "" {
			arg, _ = strconv.Atoi(match[2])
		}
		uses[fmt.Sprint(arg, " ", match[1], match[3])] = true
	}
	return uses
}

// spokenSentences maps each sentence in the module's source to a file that says it.
func spokenSentences(t *testing.T) map[string]string {
	spoken, positions := map[string]string{}, token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "say" {
			return err
		}
		for node := range ast.Preorder(file) {
			expr, mustBeKnown := sentenceIn(file.Name.Name, node)
			if expr == nil {
				continue
			}
			if sentence, known := evaluate(positions, file, expr); !known && mustBeKnown {
				t.Errorf("%s: the sentence is not a constant, so it cannot be translated", positions.Position(expr.Pos()))
			} else if known && sentence != "%s" {
				spoken[sentence] = strings.TrimPrefix(filepath.ToSlash(path), "../../")
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return spoken
}

// sentenceIn returns the sentence that a node says, if any. Only T may be given one that was written elsewhere.
func sentenceIn(pkg string, node ast.Node) (sentence ast.Expr, mustBeKnown bool) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil, false
	}
	switch name := types.ExprString(call.Fun); {
	case name == "say.Errorf", strings.HasSuffix(name, ".F"), pkg == "documents" && name == "Refusal":
		return call.Args[0], true
	case strings.HasSuffix(name, ".T"):
		return call.Args[0], false
	case pkg == "command" && name == "entry":
		return call.Args[2], true
	}
	return nil, false
}

// evaluate reads an expression made of the file's constants, or a fmt.Sprintf of such.
func evaluate(positions *token.FileSet, file *ast.File, expr ast.Expr) (string, bool) {
	constants := &ast.File{Name: file.Name, Decls: slices.DeleteFunc(slices.Clone(file.Decls), func(d ast.Decl) bool {
		general, ok := d.(*ast.GenDecl)
		return !ok || general.Tok != token.CONST
	})}
	scope, _ := (&types.Config{Error: func(error) {}}).Check("", positions, []*ast.File{constants}, nil)
	exprs := []ast.Expr{expr}
	if call, ok := expr.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "fmt.Sprintf" {
		exprs = call.Args
	}
	var values []any
	for _, e := range exprs {
		result, err := types.Eval(positions, scope, token.NoPos, types.ExprString(e))
		if err != nil || result.Value == nil {
			return "", false
		}
		values = append(values, constant.Val(result.Value))
	}
	sentence, ok := values[0].(string)
	if len(values) > 1 {
		sentence = fmt.Sprintf(sentence, values[1:]...)
	}
	return sentence, ok
}
