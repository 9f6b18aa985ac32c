package flume

import (
	"regexp"
	"strings"
	"testing"
)

func TestWhatRE2LacksIsNamed(t *testing.T) {
	for pattern, want := range map[string]string{
		`a(?=b)`: "lookahead", `(?<!a)b`: "lookbehind", `(a)\1`: "backreference", `(?<a>.)\k<a>`: "backreference", `a*+`: "possessive", `a{2}+`: "possessive",
		`(?>a)`: "atomic", `\Ga`: `\G`, `(?U)\w`: "flags U", `\p{InGreek}`: `\p{InGreek}`, `[^a[b]]`: "Java 8", `(?i)\p{Lower}`: "version", `a{1001}`: "1000",
		`{"a"`: "starts no count", `[a`: "not closed", `(a`: "not closed", `a)`: "closes nothing", `\y`: "no escape", `[z-a]`: "backwards", `*`: "nothing to repeat",
		`(?P<a>.)`: "no kind of group", `\uD83D`: "no character", strings.Repeat("[", 99): "deep", strings.Repeat("a", maxPattern+1): "16 KiB",
	} {
		if _, err := translateRegex(pattern, forGroups); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestPatternsThatDifferOnSomeTextsGetARemark(t *testing.T) {
	for pattern, want := range map[string]int{`\ba\b`: 1, `(?m)^a$`: 1, `(a$)`: 1, `a$\s`: 1, `(a*)*`: 1, `^(a)(?:,|$)`: 0, `a$|b$`: 0} {
		if r, err := translateRegex(pattern, forGroups); err != nil || len(r.remarks) != want {
			t.Errorf("%s: got %q, %v", pattern, r.remarks, err)
		}
	}
}

func TestAPatternForNamesStaysPlain(t *testing.T) {
	const pattern = `^app-\d+.*\.(log|txt)$`
	if r, err := translateRegex(pattern, forNames); err != nil || r.text != pattern {
		t.Errorf("got %s, %v", r.text, err)
	}
}

func FuzzJavaPattern(f *testing.F) {
	for _, seed := range []string{`(?i)(?<a>[\w&&[^é]]+?)\Q.\E$|(b)`, `(?x) a{1,2} # c`, `[^\S\p{L}-]\0101\u00e9\R\Z`} {
		f.Add(seed, `$1\$${a}`, uint8(forEdits))
	}
	f.Fuzz(func(t *testing.T, pattern, replacement string, use uint8) {
		r, err := translateRegex(pattern, purpose(use%4))
		if err != nil {
			return
		}
		if groups := regexp.MustCompile(r.text).NumSubexp(); groups != len(r.groups)-1+len(r.ends) {
			t.Errorf("%s has %d groups, not %v and %v", r.text, groups, r.groups, r.ends)
		}
		_, _ = r.template(replacement)
	})
}
