package agentcli

import (
	"path/filepath"
	"testing"
)

func TestResendIsForTheUserWhoWroteTheLetters(t *testing.T) {
	f := shippedFolder(t)
	giveAway(t, f.data) // as with a volume that a container shares by its group
	wantError(t, f.run(Command(), "dead-letters", "resend"), "not all of them got through")

	giveAway(t, filepath.Join(f.data, "dead-letters"))
	wantError(t, f.run(Command(), "dead-letters", "resend"), "run this as that user")
}
