package flume

type sinkFunc func(section) *mapping

func otherSinks() []kind[sinkFunc] { return nil }
