// Command millrace-topology runs a topology.
package main

import "github.com/millrace-io/millrace/topology"

func main() { topology.Main(topology.Program{}) }
