package flume

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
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

func TestShortPatternsMatchWhatTheyDoInBothDialects(t *testing.T) {
	pieces := []string{"", "a", ".", "*", "+?", "{1,2}", "|", "(b)", "(?:a|$)", "(", ")", "^", "$", `\d`, `[^a-b\d]`}
	for _, first := range pieces {
		for _, second := range pieces {
			for i, third := range pieces {
				checkJavaPattern(t, first+second+third, "$1$10", "ab1 cba", purpose(i%4))
			}
		}
	}
}

func FuzzJavaPattern(f *testing.F) {
	for _, seed := range []string{
		`(?i)(?<a>[\w&&[^é]]+?)\Q.\E$|(b)`, `(?x) a{1,2} # c`, `[^\S\p{L}-]\0101\u00e9\R\Z`, `^(a|b)*?(?:[^a-c\d]{1,2}|$)`, `(a)$|(b)`,
	} {
		f.Add(seed, `$1\$${a}`, "ab. (é", uint8(forEdits))
	}
	f.Fuzz(func(t *testing.T, pattern, replacement, subject string, use uint8) {
		checkJavaPattern(t, pattern, replacement, subject, purpose(use%4))
		if !utf8.ValidString(subject) || strings.Contains(subject, `\E`) || len(subject) > 1000 {
			return
		}
		quoted, err := translateRegex(`\A\Q`+subject+`\E\z`, purpose(use%4))
		if err != nil {
			t.Fatalf("%q cannot be quoted: %v", subject, err)
		}
		if re := regexp.MustCompile(quoted.text); !re.MatchString(subject) || re.MatchString(subject+"x") {
			t.Errorf("%q is quoted as %s", subject, quoted.text)
		}
	})
}

var (
	// inBothDialects matches patterns that mean the same to Java and to RE2, on a text with no line end.
	inBothDialects = regexp.MustCompile(`^(?:[a-b0-9 ,.*+?|()^$]|\(\?:|\\[dwDW.]|\{\d(?:,\d?)?\}|\[\^?(?:[a-c0-9](?:-[a-c0-9])?|\\[dw])+\])*$`)
	templatePart   = regexp.MustCompile(`\$\$|\$\{(\w+)\}|\$`)
)

// checkJavaPattern checks a pattern's translation, if it has one: its groups, its matches, and a replacement's references.
func checkJavaPattern(t *testing.T, pattern, replacement, subject string, use purpose) {
	t.Helper()
	r, err := translateRegex(pattern, use)
	if err != nil {
		return
	}
	re := regexp.MustCompile(r.text)
	if re.NumSubexp() != len(r.groups)-1+len(r.ends) {
		t.Fatalf("%s has %d groups, not %v and %v", r.text, re.NumSubexp(), r.groups, r.ends)
	}
	if same, err := regexp.Compile(pattern); err == nil && inBothDialects.MatchString(pattern) && !strings.ContainsAny(subject, "\n\r\u0085\u2028\u2029") {
		var got []int
		if match := re.FindStringSubmatchIndex(subject); match != nil {
			for _, group := range r.groups {
				got = append(got, match[2*group], match[2*group+1])
			}
		}
		if want := same.FindStringSubmatchIndex(subject); !slices.Equal(got, want) {
			t.Errorf("%s, as %s, finds %v in %q, want %v", pattern, r.text, got, subject, want)
		}
	}
	template, err := r.template(replacement)
	if err != nil {
		return
	}
	for _, part := range templatePart.FindAllStringSubmatch(template, -1) {
		n, notNumber := strconv.Atoi(part[1])
		if exists := notNumber == nil && n <= re.NumSubexp() || re.SubexpIndex(part[1]) > 0; part[0] != "$$" && !exists {
			t.Errorf("%q became %q, and %s has no group for %s", replacement, template, r.text, part[0])
		}
	}
}
