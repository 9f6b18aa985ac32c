package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/s2"
)

// setUpFloor runs the floor as a child, so that it is measured as the others are.
func setUpFloor(context.Context, *options) (launcher, error) {
	self, err := os.Executable()
	return func(j job) ([]string, error) { return []string{self, "floor", j.File}, nil }, err
}

// floor does what no shipper can avoid: it reads a file and compresses it,
// with the encoder that sarama uses for snappy.
func floor(args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%w: floor takes one file", errUsage)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	block := make([]byte, 256<<10)
	compressed := make([]byte, s2.MaxEncodedLen(len(block)))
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
