package kafka

import (
	"strings"
	"testing"

	"github.com/IBM/sarama"
)

func TestAddressesAreCompletedOrRefused(t *testing.T) {
	for text, want := range map[string]Address{
		"kafka": "kafka:9092", "a:1, b": "a:1,b:9092", "[::1]": "[::1]:9092",
		"": "", "a,": "", ":9092": "", "a:0": "", "a:65536": "", "a b": "", "PLAINTEXT://a:1": "",
	} {
		var got Address
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestTopicNamesFollowKafkasRules(t *testing.T) {
	for name, legal := range map[string]bool{
		"Logs_2.a-b": true, "...": true, strings.Repeat("x", 249): true,
		"": false, ".": false, "..": false, "a b": false, "é": false, strings.Repeat("x", 250): false,
	} {
		if err := CheckTopic(name); (err == nil) != legal {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestAStartIsAWordOrATime(t *testing.T) {
	const day = 24 * 3600 * 1000
	for text, want := range map[string]int64{
		"earliest": sarama.OffsetOldest, "latest": sarama.OffsetNewest,
		"1970-01-02": day, "1970-01-02 00:00:01": day + 1000, "1970-01-02T08:00:00+08:00": day,
	} {
		var s Start
		if err := s.UnmarshalText([]byte(text)); err != nil || s.Timestamp() != want {
			t.Errorf("%q: got %d and %v, want %d", text, s.Timestamp(), err, want)
		}
	}
	for _, text := range []string{"", "oldest", "1969-12-31"} {
		if new(Start).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
