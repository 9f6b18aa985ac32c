// Package priority names the two parts of a syslog priority, so that the syslog and journald sources agree on them.
package priority

// The names, by their numbers.
var (
	Severities = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}
	Facilities = [...]string{
		"kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
		"ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
	}
)
