package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// browserOddMessages returns a topic with what is hard to show, a second apart.
func browserOddMessages(kafka *cluster) string {
	topic := kafka.createTopic(unique("odd"), 1)
	records := []*kgo.Record{
		{Key: []byte(browserMarkup), Value: []byte(browserMarkup), Headers: []kgo.RecordHeader{{Key: "<marquee>", Value: []byte(browserMarkup)}}},
		{Key: []byte("order-7"), Value: []byte(`{"id":12345678901234567891,"total":1.10,"2":true,"1":null,"buyer":{"name":"<img src=x>","tags":["new","eu"]}}`)},
		{Key: []byte{0xff, 1}, Value: []byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00")},
		{Key: []byte("hidden"), Value: []byte("invoice\u202efdp.exe \x1b[31m")},
		{Key: []byte("deep"), Value: []byte(strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000))},
		{Key: []byte("gone")},
	}
	start := time.Now().Add(-time.Minute)
	for i, r := range records {
		r.Topic, r.Timestamp = topic, start.Add(time.Duration(i)*time.Second)
	}
	must(kafka.t, kafka.client.ProduceSync(kafka.t.Context(), records...).FirstErr())
	return topic
}

func browserContent(b *browserTab, topic string) {
	b.open("/topics/" + topic + "/messages?from=earliest")
	b.press(".message > button", browserMarkup)
	b.see(".detail pre", browserMarkup)
	b.see(".facts", "Key"+browserMarkup)
	b.see(".facts", "<marquee>"+browserMarkup)
	b.press(".message > button", "hex ff 01")
	b.see(".hex", "00000000  89 50 4e 47 0d 0a 1a 0a  00", "·PNG·")
	b.see(".message", "invoiceU+202Efdp.exe U+001B[31m")
	b.press(".message > button", "order-7")
	b.see(".json", `"id": 12345678901234567891,"total": 1.10,"2": true,"1": null`, `"<img src=x>"`)
	b.inspect("messages")

	b.press(`.fold[aria-label^='"buyer"']`)
	b.see(".json", `"buyer": { 2 keys }`)
	b.eval("getSelection().selectAllChildren(document.querySelector('.json-literal'))")
	b.eval("scrollTo(0, 60)")
	b.awaitRefresh()
	b.see(".json", `"buyer": { 2 keys }`)
	b.want("[scrollY, getSelection(), document.activeElement.className]", "60,12345678901234567891,fold")

	b.press(".message > button", "gone")
	b.see(".detail", "tombstone")
	b.press(".message > button", "deep")
	b.press("button", "Load the whole message")
	b.see(".json", "[[[[ 1 item ]]]]")

	b.press(".facts a", "offset 1")
	b.await("document.querySelectorAll('.message').length === 5")
	b.see(".columns + .message .json", `"tags"`)

	// The form has the viewer's time, and the address one that means the same everywhere.
	b.eval(`(async () => {
		const third = await (await fetch('api/topics/` + topic + `/messages/0/3')).json();
		location.hash = '#/topics/` + topic + `/messages?time=' + encodeURIComponent(third.time);
	})()`)
	b.see(".columns + .message", "hidden")
	b.see("label", "Local time")
	b.press("button", "Show")
	b.await("location.hash.includes('from=time') && document.querySelectorAll('.message').length === 3")
}

func browserSeeking(b *browserTab, kafka *cluster, topic string) {
	shows := func(first, last int) {
		b.t.Helper()
		b.await(fmt.Sprintf(`((offsets) => offsets[0] === %d && offsets.at(-1) === %d && offsets.length === %d)(
			[...document.querySelectorAll('.message > button > :nth-child(2)')].map((e) => Number(e.textContent)))`,
			first, last, max(first-last, last-first)+1))
	}
	b.open("/topics/" + topic + "/messages")
	shows(299, 250)
	b.press("#older")
	shows(299, 200)

	b.enter("select[name=from]", "A")
	b.enter("input[name=offset]", "120\r")
	shows(120, 169)
	b.press("#newer")
	shows(120, 219)

	kafka.produce(topic, strings.Repeat("a Needle\n", 60))
	b.open("/topics/" + topic + "/messages?from=earliest")
	shows(0, 49)
	b.enter("input[name=search]", "needle\r")
	shows(300, 349)
	b.see("mark", "Needle")
	b.inspect("search")
	b.press("#newer", "Go on")
	shows(300, 359)

	b.open("/topics/" + topic + "/messages")
	shows(359, 310)
	b.press("#follow")
	kafka.produce(topic, numbered(1, 5))
	shows(364, 310)
}
