package config_test

import "testing"

func TestAgentWiringIsChecked(t *testing.T) {
	checkErrors(t, []finding{
		{"no sinks", `sources: {a: {type: file}}`, `1:1: missing setting "sinks"`},
		{"no sources", "sources: {}\nsinks: {x: {type: stdout, from: a}}", `1:1: sources: must not be empty`},
		{"dangling names, and nothing that follows from them", `
sources:
  web_app: {type: file, channels: bufer}
channels: {buffer: }
sinks:
  x: {type: stdout, channel: web_app}
  y: {type: stdout, from: [web-app, x]}`, `
2:35: source "web_app": channels: there is no channel "bufer" (did you mean "buffer"?)
5:30: sink "x": channel: source "web_app" is not a channel (expected one of: buffer)
6:28: sink "y": from: there is no source "web-app" (did you mean "web_app"?)
6:37: sink "y": from: sink "x" is not a source (expected one of: web_app)`},
		{"a misspelt wiring setting is the only problem", `
sources: {a: {type: file, channels: c}}
channels: {c: }
sinks: {x: {type: stdout, chanel: c}}`, `
3:27: sink "x": unknown setting "chanel" (did you mean "channel"?)`},
		{"a misspelt section is the only problem", `
sources: {a: {type: file, channels: c}}
chanels: {c: }
sinks: {x: {type: stdout, channel: c}}`, `
2:1: unknown setting "chanels" (did you mean "channels"?)`},
		{"both channel and from", `
sources: {a: {type: file}}
channels: {c: }
sinks: {x: {type: stdout, channel: c, from: a}}`, `
3:45: sink "x": has both channel and from: keep one`},
		{"from is asked for with several sources and sinks", `
sources: {a: {type: file}, b: {type: file}}
sinks: {x: {type: stdout, from: a}, y: {type: stdout}}`, `
2:37: sink "y": there are several sources and several sinks: say which it takes, with from or channel`},
		{"an empty from does not mean every source", `
sources: {a: {type: file}}
sinks: {x: {type: stdout, from: []}}`, `
2:27: sink "x": from: must not be empty`},
		{"a source reaches no sink", `
sources: {a: {type: file}, b: {type: file}}
sinks: {x: {type: stdout, from: a}}`, `
1:28: source "b": reaches no sink: give it channels, or name it in a sink's from`},
		{"channels have two ends", `
sources: {a: {type: file, channels: c}}
channels:
  c:
  d:
  e:
sinks: {x: {type: stdout, channel: d}}`, `
3:3: channel "c": has no sink: write channel: c on one
4:3: channel "d": has no source: write channels: [d] on one
5:3: channel "e": has no source and no sink: name it in a source's channels and a sink's channel, or remove it`},
		{"two sinks on one channel", `
sources: {a: {type: file}}
channels: {c: }
sinks: {x: {type: stdout, channel: c}, y: {type: stdout, channel: c}}`, `
3:67: sink "y": channel: sink "x" already drains "c": give each sink its own channel, or this one a group`},
		{"a name is listed twice", `
sources: {a: {type: file}}
sinks: {x: {type: stdout, from: [a, a]}}`, `
2:37: sink "x": from: "a" is listed twice`},
	})
}
