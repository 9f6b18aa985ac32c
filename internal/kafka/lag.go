package kafka

// LagWatcher is what the engine's component.Reporter can do for a source that reads topics.
type LagWatcher interface {
	// WatchLag shows a topic's lag in the metrics and the reports.
	WatchLag(topic string, lag func() int64)
	// ForgetInputs ends that for all topics.
	ForgetInputs()
}
