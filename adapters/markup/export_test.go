package markup

// These serve the tests that import the adapters, which import this package.
var (
	AnyMarkdown     = anyMarkdown
	AnyLine         = anyLine
	Backslashed     = backslashed
	CheckNoWordLost = checkNoWordLost
)
