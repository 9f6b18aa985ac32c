package flume

func interceptorsOf(section) []*mapping { return nil }
