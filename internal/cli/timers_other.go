//go:build !linux

package cli

// SlackenTimers does nothing: only Linux has timer slack.
func SlackenTimers() {}
