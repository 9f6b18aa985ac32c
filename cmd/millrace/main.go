// Command millrace is the agent, and the tools that go with it.
package main

import (
	"os"

	"github.com/millrace-io/millrace/internal/cli/agentcli"
)

func main() { os.Exit(agentcli.Main()) }
