package agent

import "testing"

func TestOnlyClaimsOfOnePortOverlapWithoutBeingEqual(t *testing.T) {
	for _, c := range []struct {
		held, needed string
		want         bool
	}{
		{"tcp 127.0.0.1:514", "tcp 0.0.0.0:514", true},
		{"udp [::1]:514", "udp localhost:0514", true},
		{"standard input", "standard input", true},
		{"unix /run/a:514", "unix /run/a:514", true},
		{"tcp 127.0.0.1:514", "udp 127.0.0.1:514", false},
		{"tcp 127.0.0.1:514", "tcp 127.0.0.1:515", false},
		{"unix /run/a:514", "unix /run/b:514", false},
		{"topic a in group g at kafka:9092", "topic b in group g at kafka:9092", false},
	} {
		if got := overlap([]string{"pipe /held", c.held}, []string{"pipe /needed", c.needed}); got != c.want {
			t.Errorf("%q and %q overlap: got %t", c.held, c.needed, got)
		}
	}
}
