package config

import "testing"

func TestClaimsOfOnePortCollideForSureOnlyOnOneAddress(t *testing.T) {
	for _, c := range []struct {
		held, needed string
		may, sure    bool
	}{
		{"tcp 127.0.0.1:514", "tcp 0.0.0.0:514", true, true},
		{"tcp [::]:514", "tcp 127.0.0.1:0514", true, true},
		{"udp [::1]:514", "udp [0:0::1]:514", true, true},
		{"standard input", "standard input", true, true},
		{"unix /run/a:514", "unix /run/a:514", true, true},
		{"udp [::1]:514", "udp localhost:514", true, false},
		{"tcp 127.0.0.1:514", "tcp 127.0.0.2:514", true, false},
		{"tcp 127.0.0.1:514", "udp 127.0.0.1:514", false, false},
		{"tcp 0.0.0.0:514", "tcp 0.0.0.0:515", false, false},
		{"unix /run/a:514", "unix /run/b:514", false, false},
		{"topic a in group g at kafka:9092", "topic b in group g at kafka:9092", false, false},
	} {
		may, sure := MayCollide([]string{"pipe /held", c.held}, []string{"pipe /needed", c.needed}), collide(c.held, c.needed)
		if may != c.may || sure != c.sure {
			t.Errorf("%q and %q may collide: %t; for sure: %t", c.held, c.needed, may, sure)
		}
	}
}
