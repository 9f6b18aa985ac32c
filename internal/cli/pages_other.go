//go:build !linux

package cli

func unmapUnusedCode() {}
