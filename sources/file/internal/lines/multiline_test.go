package lines

import (
	"regexp"
	"strings"
	"testing"
)

func TestLinesAreJoinedByAPattern(t *testing.T) {
	dated := Settings{Multiline: &Multiline{FirstLine: regexp.MustCompile(`^\d{4}-`), MaxLines: 9}}
	joined := Settings{Multiline: indented(9)}
	runExamples(t, map[string]example{
		"first line":   {settings: dated, file: "x\ny\n2026-a\r\nb\r\n\r\n2026-c\nd", want: []string{"x\ny", "2026-a\nb\n", "2026-c\nd"}},
		"continuation": {settings: joined, file: " x\na\n b\n\tc\nd\n", want: []string{" x", "a\n b\n\tc", "d"}},
		"after conversion": {
			settings: Settings{Charset: "gbk", Multiline: &Multiline{FirstLine: regexp.MustCompile(`^日`), MaxLines: 9}},
			file:     inCharset(t, "gbk", "日a\n志\n日b\n"), want: []string{"日a\n志", "日b"},
		},
		"the last event waits":     {settings: joined, writes: []write{{"a\nb\n c\n", Growing}}, want: []string{"a"}},
		"until there is silence":   {settings: joined, writes: []write{{"a\n b\n", Silent}, {" c\n", Silent}}, want: []string{"a\n b", " c"}},
		"half a line still waits":  {settings: joined, writes: []write{{"a\n b\nc", Silent}, {"d\n", Silent}}, want: []string{"a\n b", "cd"}},
		"a late ending is no line": {settings: joined, writes: []write{{"a\n b", Finished}, {"\nc\n", Silent}}, want: []string{"a\n b", "c"}},
	})
}

func TestLongRecordsGoOutInMarkedParts(t *testing.T) {
	const warning = "goes out in parts"
	short, small := Settings{Multiline: indented(2)}, Settings{Multiline: indented(9), MaxEventSize: 6}
	python := preset("python")
	python.MaxLines = 2
	runExamples(t, map[string]example{
		"just max_lines":  {settings: short, file: "a\n b\nc\n", want: []string{"a\n b", "c"}},
		"past max_lines":  {settings: short, file: "a\n b\n c\n d\n e\nf\n", want: []string{"a\n b <1+>", " c\n d <2+>", " e <3>", "f"}, warning: warning},
		"past the size":   {settings: small, file: "abc\n d\n e\nf\n", want: []string{"abc\n d <1+>", " e <2>", "f"}, warning: warning},
		"long first line": {settings: small, file: "a\nbcdefgh\n i\n", want: []string{"a", "bcdefg <1+>", "h\n i <2>"}, warning: warning},
		"long later line": {settings: small, file: "a\n bcdefg\n h\ni\n", want: []string{"a <1+>", " bcdef <2+>", "g\n h <3>", "i"}, warning: warning},
		"a preset keeps its place": {
			settings: Settings{Multiline: python}, file: "Traceback (most recent call last):\n  a\n  b\nKeyError: 1\nnext\n",
			want: []string{"Traceback (most recent call last):\n  a <1+>", "  b\nKeyError: 1 <2>", "next"}, warning: warning,
		},
	})
}

func TestATraceOf500LinesIsOneEvent(t *testing.T) {
	trace := "java.lang.StackOverflowError" + strings.Repeat("\n\tat shop.Cart.total(Cart.java:12)", 499)
	for _, size := range []int{97, 4096, 1 << 20} {
		r := newReader(t, Settings{Multiline: preset("java")})
		r.readBy(size, trace+"\nnext\n", Silent)
		r.expect(trace, "next")
	}
}

func TestPresetsJoinStackTraces(t *testing.T) {
	examples := map[string]example{}
	for name, events := range map[string][]string{"java": javaEvents(), "python": pythonEvents(), "go": goEvents()} {
		examples[name] = example{settings: Settings{Multiline: preset(name)}, file: strings.Join(events, "\n") + "\n", want: events}
	}
	runExamples(t, examples)
}

func javaEvents() []string {
	return []string{
		"2026-12-25 10:00:00 INFO started",
		`2026-12-25 10:00:01 ERROR checkout failed
java.lang.IllegalStateException: no cart
	at shop.Checkout.run(Checkout.java:31)
	at java.base/java.lang.Thread.run(Thread.java:1583)
	Suppressed: java.io.IOException: close failed
		at shop.Cart.close(Cart.java:9)
		... 1 more
Caused by: org.postgresql.util.PSQLException: ERROR: duplicate key
Detail: Key (id)=(1) already exists.
	at shop.Store.save(Store.java:77) ~[shop.jar:1.0]
	... 12 common frames omitted`,
		`java.lang.NullPointerException
	at shop.Cart.total(Cart.java:12)`,
		"plain output",
		`10:00:02.120 [main] WARN retrying

org.springframework.web.client.HttpClientErrorException$NotFound: 404
	at shop.Client.get(Client.java:5)
`,
		"10:00:03.000 [main] WARN no frames\njava.net.SocketTimeoutException: timed out",
		"Dec 25, 2026 10:00:04 AM shop.Main run",
		"shop.Main: listening",
		`Exception in thread "main" java.lang.OutOfMemoryError: Java heap space
	at shop.Main.main(Main.java:3)`,
		"at last, a line that is no frame",
	}
}

func pythonEvents() []string {
	return []string{
		"INFO:shop:started",
		`ERROR:shop:checkout failed
Traceback (most recent call last):
  File "shop.py", line 4, in total
    return prices[item]
           ~~~~~~^^^^^^
KeyError: 'pear'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "shop.py", line 6, in total
    raise Unknown
shop.Unknown

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "shop.py", line 9, in <module>
RuntimeError: no total`,
		`Traceback (most recent call last):
  File "shop.py", line 1, in <module>
KeyboardInterrupt`,
		"plain output",
		`ERROR:shop:tasks failed
  + Exception Group Traceback (most recent call last):
  | ExceptionGroup: tasks (1 sub-exception)
  +-+---------------- 1 ----------------
    | ValueError: 1
    +------------------------------------`,
		"ERROR:shop:killed while writing\nTraceback (most recent call last):\n  File \"shop.py\", line 1",
		"2026-12-25 10:00:00 started again",
	}
}

func goEvents() []string {
	return []string{
		"2026/12/25 10:00:00 started",
		`panic: runtime error: invalid memory address or nil pointer dereference [recovered]
	panic: again
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47a1b2]

goroutine 7 [running]:
panic({0x4a0c20?, 0x55e8f0?})
	/go/src/runtime/panic.go:791 +0x132
example.com/shop.(*Cart).Total(0x0, {0x1, 0x2})
	/src/cart.go:12 +0x12
...12 frames elided...
created by main.main in goroutine 1
	/src/main.go:9 +0x1a

goroutine 1 [chan receive, 2 minutes]:
main.main()
	/src/main.go:10 +0x25
exit status 2`,
		`2026/12/25 10:00:01 http: panic serving 192.0.2.1:4000: no cart
goroutine 34 [running]:
net/http.(*conn).serve.func1()
	/go/src/net/http/server.go:1947 +0xbe`,
		"listening on port (8080)",
		`runtime: goroutine stack exceeds 1000000000-byte limit
fatal error: stack overflow

runtime stack:
runtime.throw({0x4b1, 0xe})
	/go/src/runtime/panic.go:1067 +0x48`,
		`SIGQUIT: quit
PC=0x46e5c1 m=0 sigcode=0

goroutine 0 gp=0x55f0 m=0 mp=0x560 [idle]:
runtime.futex()
	/go/src/runtime/sys_linux_amd64.s:557 +0x21

rax    0xca
rflags 0x286`,
		"goroutine count is 4",
	}
}
