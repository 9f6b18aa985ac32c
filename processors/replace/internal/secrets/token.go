package secrets

import "bytes"

// A prefix starts a well-known kind of key, which goes on with at least min bytes of a class.
type prefix struct {
	text string
	of   class
	min  int
}

var prefixes = []prefix{
	{"AKIA", alnum, 16}, {"ASIA", alnum, 16}, // AWS
	{"AIza", alnum | dash, 30}, {"ya29.", alnum | dash | dot, 20}, // Google
	{"ghp_", alnum, 30}, {"gho_", alnum, 30}, {"ghu_", alnum, 30}, {"ghs_", alnum, 30}, {"ghr_", alnum, 30}, {"github_pat_", alnum | dash, 30},
	{"glpat-", alnum | dash | dot, 20},
	{"xoxb-", alnum | dash, 10}, {"xoxp-", alnum | dash, 10}, {"xoxa-", alnum | dash, 10}, {"xoxr-", alnum | dash, 10}, {"xapp-", alnum | dash, 20}, // Slack
	{"sk_live_", alnum, 10}, {"sk_test_", alnum, 10}, {"rk_live_", alnum, 10}, {"rk_test_", alnum, 10}, {"whsec_", alnum, 20}, // Stripe
	{"sk-", alnum | dash, 32},
	{"SG.", alnum | dash | dot, 60}, // SendGrid
	{"npm_", alnum, 36}, {"pypi-", alnum | dash, 50}, {"hf_", alnum, 30},
	{"hvs.", alnum | dash, 24}, // Vault
}

const (
	jwtStart = "eyJ" // {" in base64
	pemStart = "PRIVATE KEY"
	bearer   = "bearer "
	minToken = 8
)

// worthALook has a bit for each pair of bytes that something may start with.
var worthALook = func() (pairs [1 << 16 / 64]uint64) {
	mark := func(first, second byte) {
		pair := uint(first)<<8 | uint(second)
		pairs[pair/64] |= 1 << (pair % 64)
	}
	for _, p := range append([]prefix{{text: jwtStart}, {text: pemStart}, {text: "be"}, {text: "Be"}, {text: "BE"}, {text: "%3"}}, prefixes...) {
		mark(p.text[0], p.text[1])
	}
	for second := range 256 {
		mark('=', byte(second))
		mark(':', byte(second))
	}
	return pairs
}()

func (m *Masker) findTokens(text []byte) {
	var q quotes
	plain := 0 // no JWT starts before this
	for at := 0; at+1 < len(text); at++ {
		if pair := uint(text[at])<<8 | uint(text[at+1]); worthALook[pair/64]&(1<<(pair%64)) == 0 {
			continue
		}
		start, end := at, at
		switch c := text[at]; {
		case c == ':' && hasPrefix(text[at:], "://"):
			start, end = urlPassword(text, at+len("://"))
		case c == ':' && hasPrefix(text[at:], `:\/\/`): // as PHP writes JSON
			start, end = urlPassword(text, at+len(`:\/\/`))
		case c == ':' || c == '=' || c == '%':
			start, end = namedValue(text, at, &q)
		case !startsWord(text, at):
		case c == 'e' && at >= plain:
			end, plain = jwtEnd(text, at)
		case c == 'P':
			start, end = privateKey(text, at)
		case c|0x20 == 'b':
			start, end = bearerToken(text, at)
		default:
			end = keyEnd(text, at)
		}
		// A key is told by its prefix wherever it is. Anything else must be learnt, for its copies.
		if end > start && (start == at || m.Learn(text[start:end])) {
			m.add(start, end, token)
			at = max(at, end-2) // the last byte may be the colon of another name
		}
	}
}

// trimDots leaves a sentence its full stop.
func trimDots(text []byte, end int) int { return skipBack(text, end, dot) }

func keyEnd(text []byte, at int) int {
	for i := range prefixes {
		if p := &prefixes[i]; p.text[0] == text[at] && hasPrefix(text[at:], p.text) {
			if end := skip(text, at+len(p.text), p.of); end-at-len(p.text) >= p.min {
				return max(trimDots(text, end), at+len(p.text))
			}
		}
	}
	return at
}

// jwtEnd also returns how far it has looked.
func jwtEnd(text []byte, at int) (end, looked int) {
	if !hasPrefix(text[at:], jwtStart) {
		return at, at
	}
	looked = skip(text, at, alnum|dash|dot)
	if end = trimDots(text, looked); end-at < 2*minToken || bytes.IndexByte(text[at:end], '.') < 0 {
		return at, looked
	}
	return end, looked
}

func bearerToken(text []byte, at int) (start, end int) {
	if !hasPrefixFold(text[at:], bearer) {
		return at, at
	}
	start = skip(text, at+len(bearer), space)
	for end = start; isAt(text, end, alnum|dash|dot) || bytes.IndexByte([]byte("~+/=|"), byteAt(text, end)) >= 0; {
		end++
	}
	// A word of small letters is prose, as in "bearer authentication".
	end = trimDots(text, end)
	if end-start < minToken || end-start < 2*minToken && !bytes.ContainsFunc(text[start:end], func(r rune) bool { return r < 'a' || r > 'z' }) {
		return at, at
	}
	return start, end
}

// privateKey returns what is between the two lines of dashes of a PEM block, or else the rest of the text.
func privateKey(text []byte, at int) (start, end int) {
	const dashes = "-----"
	before := text[max(at-len("-----BEGIN ENCRYPTED "), 0):at]
	n := bytes.Index(text[at:min(at+len("PRIVATE KEY BLOCK-----"), len(text))], []byte(dashes))
	if n < 0 || !hasPrefix(text[at:], pemStart) || !bytes.Contains(before, []byte(dashes+"BEGIN ")) {
		return at, at
	}
	start = at + n + len(dashes)
	for end = start; end < len(text) && text[end] != '"' && !hasPrefix(text[end:], dashes+"END"); {
		end++
	}
	return start, end - backslashesBefore(text, end)
}

// urlPassword returns the password in user:password@host.
func urlPassword(text []byte, at int) (start, end int) {
	for i := at; i < len(text) && text[i] > ' ' && text[i] != '/' && text[i] != '"' && text[i] != '?'; i++ {
		if text[i] == ':' && start == 0 {
			start = i + 1
		} else if text[i] == '@' && start > 0 {
			end = i
		}
	}
	return start, end
}
