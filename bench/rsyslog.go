package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
)

// A direct main queue spares a hand-over between threads for each line.
// librdkafka's queue is made too long to fill, because omkafka answers a full
// one by suspending the action for a second or more.
const rsyslogConfig = `global(workDirectory="{{.Dir}}")
main_queue(queue.type="Direct")
module(load="imfile"{{if .Poll}} mode="polling"{{end}})
module(load="omkafka")

template(name="line" type="string" string="%rawmsg%")
input(type="imfile" file="{{.File}}" tag="access")
action(type="omkafka" broker={{list .Brokers}} topic="{{.Topic}}" template="line" partitions.auto="on"
       confParam=["compression.codec={{.Codec}}", "acks=all", "enable.idempotence=true",{{if not .Follow}} "linger.ms=20",{{end}}
                  "queue.buffering.max.messages=10000000"])
`

// Plain lines get the parser that does nothing, and no octet counting, which
// would misread a line that begins with an address.
const rsyslogListenerConfig = `global(workDirectory="{{.Dir}}")
main_queue(queue.type="Direct")
module(load="imptcp")
module(load="pmnull")
module(load="omkafka")

template(name="line" type="string" string="%rawmsg%")
input(type="imptcp" address="127.0.0.1" port="{{.Port}}" socketBacklog="4096" ruleset="out"
      supportOctetCountedFraming="{{if .Syslog}}on{{else}}off{{end}}")
ruleset(name="out"{{if not .Syslog}} parser="rsyslog.pmnull"{{end}}) {
  action(type="omkafka" broker={{list .Brokers}} topic="{{.Topic}}" template="line" partitions.auto="on"
         confParam=["compression.codec={{.Codec}}", "acks=all", "enable.idempotence=true", "linger.ms=20",
                    "queue.buffering.max.messages=10000000"])
}
`

func setUpRsyslog(ctx context.Context, o *options) (launcher, error) {
	const remedy = "install rsyslog and its omkafka module (Debian: apt install rsyslog rsyslog-kafka)"
	rsyslogd, err := exec.LookPath("rsyslogd")
	if err != nil {
		// Only root has it on the path.
		if rsyslogd, err = exec.LookPath("/usr/sbin/rsyslogd"); err != nil {
			return nil, errors.New(remedy)
		}
	}
	probe, err := job{Dir: o.dir}.configure("rsyslog-modules.conf", `module(load="omkafka") action(type="omfile" file="/dev/null")`)
	if err != nil {
		return nil, err
	}
	if out, err := exec.CommandContext(ctx, rsyslogd, "-N1", "-f", probe).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", remedy, err, out)
	}
	return func(j job) ([]string, error) {
		text := rsyslogConfig
		if j.Port != 0 {
			text = rsyslogListenerConfig
		}
		config, err := j.configure("rsyslog.conf", text)
		return []string{rsyslogd, "-n", "-iNONE", "-f", config}, err
	}, nil
}

// setUpPollingRsyslog gives idle files a second peer, since imfile's watches may not cope with so many.
func setUpPollingRsyslog(ctx context.Context, o *options) (launcher, error) {
	launch, err := setUpRsyslog(ctx, o)
	return func(j job) ([]string, error) {
		j.Poll = true
		return launch(j)
	}, err
}
