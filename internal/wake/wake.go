// Package wake has the two things that goroutines do with a channel of signals without waiting.
package wake

// Poke leaves a signal in a buffered channel, unless one is there already.
func Poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// IsClosed is for a channel that is only ever closed.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
