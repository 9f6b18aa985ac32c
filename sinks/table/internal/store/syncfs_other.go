//go:build !linux

package store

func syncFileSystem(string) (done bool, err error) { return false, nil }
