// Command millrace-topology runs a topology.
package main

import (
	"os"

	"github.com/millrace-io/millrace/internal/cli/topologycli"
)

func main() { os.Exit(topologycli.Main()) }
