package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
)

// compileJava compiles a program in bench/name beforehand, so that the compiler is not measured.
// It returns the start of the command line that runs it.
func (o *options) compileJava(ctx context.Context, name, file string, artifacts ...string) ([]string, error) {
	if _, err := exec.LookPath("javac"); err != nil {
		return nil, errors.New("install a JDK and Maven (Debian: apt install default-jdk-headless maven)")
	}
	jars, err := inCheckout(ctx, nil, "scripts/jars", slices.Concat([]string{name}, artifacts, []string{"org.slf4j:slf4j-simple:1.7.36"})...)
	if err != nil {
		return nil, err
	}
	classes := filepath.Join(o.dir, name+"-classes")
	_, err = inCheckout(ctx, nil, "javac", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", jars, "-d", classes,
		"-sourcepath", "bench", filepath.Join("bench", name, file))
	// Without a limit the heap, and so the peak, would depend on the machine's memory.
	return []string{"java", "-Xmx512m", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classes + ":" + jars}, err
}
