package flume

func networkSources() []kind[sourceFunc] { return nil }
