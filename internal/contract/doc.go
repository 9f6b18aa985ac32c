// Package contract has only tests. They hold the rules for imports between packages, and what is promised for
// good: the Go API, the command lines, the settings, the metrics and the routes, of which testdata has samples.
//
// A sample only grows. `go generate ./internal/contract` adds what is new, and never removes a line.
package contract

//go:generate go test -run TestWhatIsPromisedStays -add
