package flume

func fileSources() []kind[sourceFunc] { return nil }
