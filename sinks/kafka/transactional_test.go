package kafka

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestTheTransactionalIDIsStableAndDiffersByFolderAndHost(t *testing.T) {
	id := func(dir, host string) string {
		id, err := transactionalID(component.Env{Name: "out", DataDir: dir, Host: host})
		kt.Check(t, err)
		return id
	}
	dir, moved := t.TempDir(), filepath.Join(t.TempDir(), "moved")
	first := id(dir, "web-1")
	if !strings.HasPrefix(first, "millrace-out-") {
		t.Errorf("%s lacks the prefix that ACLs are granted on", first)
	}
	if id(dir, "web-2") == first || id(t.TempDir(), "web-1") == first {
		t.Error("a clone on another host, or another folder, has the same id")
	}
	kt.Check(t, os.Rename(dir, moved))
	if again := id(moved, "web-1"); again != first {
		t.Errorf("the id has changed from %s to %s", first, again)
	}
}

func TestADamagedIdentityIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"", identityHeader + "CUT", "millrace identity 2\nNEW\n"} {
		kt.Check(t, os.WriteFile(filepath.Join(dir, "identity"), []byte(text), 0o600))
		if _, err := transactionalID(component.Env{DataDir: dir}); !component.IsFatal(err) || !strings.Contains(err.Error(), "restore it") {
			t.Errorf("%q: got %v, want a fatal error with the remedy", text, err)
		}
	}
}
