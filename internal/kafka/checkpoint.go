package kafka

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

// CheckpointPrefix starts the transactional id of an agent's exactly-once sink, and its group of the same name.
const CheckpointPrefix = "millrace-"

// CheckpointID returns that id, for a sink with some identity.
func CheckpointID(sink string, identity []byte) string {
	sum := sha256.Sum256(identity)
	return fmt.Sprintf("%s%s-%x", CheckpointPrefix, sink, sum[:10])
}

var checkpointID = regexp.MustCompile(`^` + CheckpointPrefix + `[\w-]+-[0-9a-f]{20}$`)

// IsCheckpoint reports whether a group is such a sink's. It reads nothing: its offset is a checkpoint's number.
func IsCheckpoint(group string) bool { return checkpointID.MatchString(group) }
