package kafka

import "regexp"

// Pattern chooses topics by their whole names.
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// UnmarshalText reads a regular expression.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.text = string(text)
	if _, err = regexp.Compile(p.text); err == nil { // alone first, so that an error shows what was written
		p.whole, err = regexp.Compile("^(?:" + p.text + ")$")
	}
	return err
}

// Matches reports whether all of a topic's name matches. Kafka's internal topics never do.
func (p *Pattern) Matches(topic string) bool {
	return p.whole.MatchString(topic) && topic != "__consumer_offsets" && topic != "__transaction_state"
}

// Prefix returns what all names that match start with.
func (p *Pattern) Prefix() string {
	prefix, _ := regexp.MustCompile(p.text).LiteralPrefix()
	return prefix
}

func (p *Pattern) String() string { return p.text }
