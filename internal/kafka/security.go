package kafka

// security holds what a client needs to prove who it is.
type security struct {
	settings *Settings
}
