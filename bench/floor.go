package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"
)

// setUpFloor runs the floor as a child, so that it is measured as the others are.
func setUpFloor(context.Context, *options) (launcher, error) {
	self, err := os.Executable()
	return func(j job) ([]string, error) {
		paths, err := filepath.Glob(j.File)
		return append([]string{self, "floor"}, paths...), err
	}, err
}

// floor does what no shipper can avoid: it reads files and compresses them,
// with the encoder that sarama uses for snappy.
func floor(paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%w: floor takes one file or more", errUsage)
	}
	block := make([]byte, 256<<10)
	compressed := make([]byte, s2.MaxEncodedLen(len(block)))
	for _, path := range paths {
		if err := compressFile(path, block, compressed); err != nil {
			return err
		}
	}
	return nil
}

func compressFile(path string, block, compressed []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for {
		n, err := file.Read(block)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s2.EncodeSnappy(compressed, block[:n])
	}
}
