package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// docsPage is a Markdown file of the manual.
type docsPage struct {
	name   string // from the top of the repository
	blocks []docsBlock
	prose  string // with empty lines in place of the blocks
}

type docsBlock struct {
	page, language, text string
	line                 int // of the opening fence
}

func (b docsBlock) String() string { return fmt.Sprint(b.page, ":", b.line) }

var (
	docsFence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	docsSpan  = regexp.MustCompile("``.+?``|`[^`]+`")
)

func docsLineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func docsEmptyLines(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

func docsRead(t *testing.T, name string) docsPage {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("..", name))
	must(t, err)
	text := string(file)
	page := docsPage{name: name, prose: docsFence.ReplaceAllStringFunc(text, docsEmptyLines)}
	for _, at := range docsFence.FindAllStringSubmatchIndex(text, -1) {
		page.blocks = append(page.blocks, docsBlock{name, text[at[2]:at[3]], text[at[4]:at[5]], docsLineAt(text, at[0])})
	}
	return page
}

func docsPages(t *testing.T) (pages []docsPage) {
	t.Helper()
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, err := filepath.Glob("../" + pattern)
		must(t, err)
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			pages = append(pages, docsRead(t, strings.TrimPrefix(path, "../")))
		}
	}
	return pages
}

// block returns the text of the page's first block in a language that starts so.
func (p docsPage) block(t *testing.T, language, start string) string {
	t.Helper()
	for _, b := range p.blocks {
		if b.language == language && strings.HasPrefix(b.text, start) {
			return b.text
		}
	}
	t.Fatalf("%s has no %s block that starts with %q", p.name, language, start)
	return ""
}

// pieces returns the page's blocks, and its spans of code as blocks of one line.
func (p docsPage) pieces() []docsBlock {
	pieces := slices.Clone(p.blocks)
	for _, at := range docsSpan.FindAllStringIndex(p.prose, -1) {
		text := strings.ReplaceAll(strings.Trim(p.prose[at[0]:at[1]], "`"), "\n", " ")
		pieces = append(pieces, docsBlock{page: p.name, text: text, line: docsLineAt(p.prose, at[0])})
	}
	return pieces
}

// anchors returns the names that GitHub gives to the page's headings.
func (p docsPage) anchors() map[string]bool {
	punctuation := regexp.MustCompile(`\]\(.*?\)|[^\pL\pN _-]`)
	anchors := map[string]bool{}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.prose, -1) {
		plain := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := plain
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprint(plain, "-", n)
		}
		anchors[anchor] = true
	}
	return anchors
}

func TestTheLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^)\s]*)[^)]*\)`)
	found := 0
	for _, page := range docsPages(t) {
		prose := docsSpan.ReplaceAllStringFunc(page.prose, docsEmptyLines)
		for _, at := range link.FindAllStringSubmatchIndex(prose, -1) {
			target, err := url.Parse(prose[at[2]:at[3]])
			must(t, err)
			if target.IsAbs() {
				continue
			}
			found++
			name := page.name
			if target.Path != "" {
				name = filepath.Join(filepath.Dir(name), target.Path)
			}
			if _, err := os.Stat(filepath.Join("..", name)); err != nil {
				t.Errorf("%s:%d: there is no %s", page.name, docsLineAt(prose, at[0]), name)
			} else if target.Fragment != "" && !docsRead(t, name).anchors()[target.Fragment] {
				t.Errorf("%s:%d: %s has no heading #%s", page.name, docsLineAt(prose, at[0]), name, target.Fragment)
			}
		}
	}
	if found == 0 {
		t.Error("no link was found")
	}
}
