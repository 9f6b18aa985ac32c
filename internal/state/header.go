package state

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
)

// Header says what a bolt's state was made with. It is the first record of its changelog's first partition.
type Header struct {
	Topology   string `json:"topology"`
	Bolt       string `json:"bolt"`
	Partitions int    `json:"partitions"`
	// Layout has the bolt's type and the settings that give its bytes their meaning, in words.
	Layout string `json:"layout"`
}

// Record returns the header's record. No two have the same key, so compaction keeps the first.
func (h Header) Record() (key, value []byte) {
	text, _ := json.Marshal(h) // strings and an int always can be
	return append([]byte{headerRecord}, rand.Text()...), append(appendNumbers(nil), text...)
}

// ReadHeader reads a header's record.
func ReadHeader(key, value []byte) (h Header, err error) {
	if len(key) == 0 || key[0] != headerRecord {
		return h, errDamaged
	}
	if value, err = cutNumbers(value); err != nil {
		return h, err
	}
	if err := json.Unmarshal(value, &h); err != nil {
		return h, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return h, nil
}
