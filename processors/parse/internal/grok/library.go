// Package grok turns Logstash's grok patterns into regular expressions.
package grok

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/elastic/go-grok/patterns"
)

// Library holds patterns by their names.
type Library map[string]string

// NewLibrary returns the usual patterns.
func NewLibrary() Library {
	l := Library{}
	for _, set := range []map[string]string{
		patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls, patterns.HAProxy,
		patterns.Httpd, patterns.Java, patterns.Junos, patterns.Maven, patterns.MCollective, patterns.MongoDB,
		patterns.PostgreSQL, patterns.Rails, patterns.Redis, patterns.Ruby, patterns.Squid, patterns.Syslog,
		patterns.Default, amended,
	} {
		maps.Copy(l, set)
	}
	l["CISCOFW733100"] = strings.Replace(l["CISCOFW733100"], ":[cisco.", ":cisco.", 1) // a slip in go-grok
	return l
}

var validName = regexp.MustCompile(`^\w+$`)

// Define adds a pattern, or replaces one.
func (l Library) Define(name, pattern string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a pattern's name: use letters, digits and _", name)
	}
	l[name] = pattern
	return nil
}

func (l Library) unknown(name string) error {
	names := slices.Sorted(maps.Keys(l))
	for distance := range min(len(name)/3, 2) + 1 {
		for _, meant := range names {
			if levenshtein.ComputeDistance(strings.ToUpper(name), strings.ToUpper(meant)) == distance {
				return fmt.Errorf("there is no pattern %s (did you mean %s?)", name, meant)
			}
		}
	}
	return fmt.Errorf("there is no pattern %s: write %%{PATTERN:field}, and add patterns of your own under definitions", name)
}

const (
	octet  = `(?:25[0-5]|2[0-4]\d|[01]?\d\d?)`
	hextet = `[[:xdigit:]]{1,4}`
	label  = `[[:alnum:]][[:alnum:]-]*`
	// quad is the end of an IPv6 address that is written like an IPv4 one.
	quad = `\d+\.\d+\.\d+\.\d+`
)

// amended replaces those of go-grok's patterns that refuse or cut what Logstash's take, and those that
// are slow: package regexp has a much slower way for an expression of over 500 instructions, which the
// exact forms of IPV6 and HOSTNAME use up by themselves.
var amended = map[string]string{
	"BASE10NUM":    `[+-]?(?:\d+(?:\.\d+)?|\.\d+)`,
	"QUOTEDSTRING": `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`",

	"IPV4": `\b` + octet + `(?:\.` + octet + `){3}\b`,
	"IPV6": `(?:(?:` + hextet + `:){6}(?:` + quad + `|` + hextet + `:` + hextet + `)` +
		`|(?:` + hextet + `(?::` + hextet + `)*)?::(?:(?:` + hextet + `:)*(?:` + quad + `|` + hextet + `))?)(?:%[\w.-]+)?`,
	"HOSTNAME":       `\b` + label + `(?:\.` + label + `)*\.?`,
	"EMAILLOCALPART": `[\w.%+=:'-]+`,

	"UNIXPATH": `(?:/[\pL\pN_%!$@:.,+~-]*)+`,
	"WINPATH":  `(?:[A-Za-z]+:|\\)(?:\\[^\\?*]*)+`,
	"URIPATH":  `/[\w/$.+!*'(){},~:;=@#%&-]*`,
	"URI":      `%{URIPROTO}://(?:%{USER}(?::[^@]*)?@)?%{URIHOST}?%{URIPATH}?%{URIPARAM}?`,

	"MONTH": `\b(?:[Jj]an(?:uary?)?|[Ff]eb(?:ruary?)?|[Mm][aä]?r(?:ch|z)?|[Aa]pr(?:il)?|[Mm]a[iy]|[Jj]un[ei]?|[Jj]ul[iy]?` +
		`|[Aa]ug(?:ust)?|[Ss]ep(?:tember)?|[Oo][ck]t(?:ober)?|[Nn]ov(?:ember)?|[Dd]e[cz](?:ember)?)\b`,
	"MONTHNUM":           `1[0-2]|0?[1-9]`,
	"MONTHNUM2":          `1[0-2]|0[1-9]`,
	"SECOND":             `(?:60|[0-5]?\d)(?:[:.,]\d+)?`,
	"DATESTAMP_EVENTLOG": `%{YEAR}%{MONTHNUM2}%{MONTHDAY}%{HOUR}%{MINUTE}%{SECOND}`,

	"SYSLOGPROG":     `%{PROG:process.name}(?:\[%{POSINT:process.pid:int}\])?`,
	"SYSLOGFACILITY": `<%{NONNEGINT:log.syslog.facility.code:int}.%{NONNEGINT:log.syslog.priority:int}>`,
}
