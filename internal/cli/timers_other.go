//go:build !linux

package cli

func slackenTimers() {}
