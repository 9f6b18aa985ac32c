// Package kafkatest gives tests a Kafka to work with: the embedded broker, or the real one that
// scripts/test has started.
package kafkatest

import (
	"os"
	"os/exec"
	"testing"
)

// brokersVariable names the real Kafka that all tests share. They use topics and groups of their own.
const brokersVariable = "MILLRACE_TEST_BROKERS"

// Skip skips a test for the lack of something. In CI, nothing may be lacking.
func Skip(t testing.TB, lacking string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s, and CI skips nothing", lacking)
	}
	t.Skipf("needs %s", lacking)
}

// Real returns the addresses of real Apache Kafka, with commas between them, or skips the test.
func Real(t testing.TB) string {
	t.Helper()
	brokers := os.Getenv(brokersVariable)
	if brokers == "" {
		Skip(t, "real Kafka: run scripts/test with Java 17 and Maven installed, or set "+brokersVariable)
	}
	return brokers
}

// Program returns the path of an installed program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, name+" on the PATH")
	}
	return path
}
