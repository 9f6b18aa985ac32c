package kafka

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/oauth2"
)

func TestATokenIsRenewedHalfwayAndOutlastsAnOutage(t *testing.T) {
	var cache tokenCache
	for _, step := range []struct {
		minute        int
		offered, want string // empty while the endpoint is down, and for an error
	}{
		{0, "a", "a"}, {29, "b", "a"}, {31, "b", "b"}, {62, "", "b"}, {90, "", "b"}, {92, "", ""}, {93, "c", "c"},
	} {
		now := time.Unix(0, 0).Add(time.Duration(step.minute) * time.Minute)
		got, err := cache.get(now, func() (*oauth2.Token, error) {
			if step.offered == "" {
				return nil, errors.New("down")
			}
			return &oauth2.Token{AccessToken: step.offered, Expiry: now.Add(time.Hour)}, nil
		})
		if got != step.want || (err != nil) != (step.want == "") {
			t.Errorf("minute %d: got %q and %v, want %q", step.minute, got, err, step.want)
		}
	}
}
