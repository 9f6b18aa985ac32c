package e2e

import (
	"fmt"
	"testing"
)

// browserModuleCases are bodies of functions that run in the page, for what a live cluster does not make on demand.
// They have a seeded random(n), draw(view), and same(got, want, what).
var browserModuleCases = map[string]string{
	"JSON keeps every token, and damaged JSON is refused": `
		const {parse} = await import('./lib/json.js');
		const scalars = ['0', '-1.50e+3', '18446744073709551617', 'null', '""', '"]}\\\\"', '"a\\",:"', '"é\u2028"', '[]', '{}'];
		const make = (depth) => {
			if (depth > 0 && random(depth + 1)) return [scalars[random(scalars.length)]];
			const object = random(2);
			const items = Array.from({length: random(5)}, (_, i) => [i ? ',' : '', object ? ['"' + random(3) + '"', ':'] : [], make(depth + 1)]);
			return [object ? '{' : '[', items, object ? '}' : ']'].flat(Infinity);
		};
		const print = (v) => (v.key ? v.key + ':' : '') + (v.text ?? v.brackets[0] + v.items.map(print) + v.brackets[1]);
		for (let i = 0; i < 1000; i++) {
			const tokens = make(0), text = tokens.join(['', ' ', '\r\n\t'][random(3)]);
			same(print(parse(['', '\ufeff'][random(2)] + text)), tokens.join(''), text);
			same(parse(text.slice(0, random(text.length))), null, 'a part of ' + text);
		}
		const deep = '['.repeat(5000) + ']'.repeat(5000);
		same(print(parse(deep)), deep, 'deep nesting');`,

	"no nodes of a wiring overlap, even with loops": `
		const {layOut} = await import('./lib/layout.js');
		for (let i = 0; i < 200; i++) {
			const n = 1 + random(12), edges = Array.from({length: random(16)}, () => ({from: random(n), to: random(n)}));
			const {boxes, width, height} = layOut(Array.from({length: n}, () => ({width: 100, height: 40})), edges, 30);
			for (const a of boxes) {
				same(a.x > 49.9 && a.x < width - 49.9 && a.y >= 0 && a.y + 40 <= height, true, 'within ' + JSON.stringify(edges));
				same(boxes.filter((b) => Math.abs(a.x - b.x) < 100 && Math.abs(a.y - b.y) < 40).length, 1, JSON.stringify(edges));
			}
		}`,

	"rows keep their elements when they change places": `
		const list = document.createElement('ul');
		let before = new Map();
		for (let i = 0; i < 300; i++) {
			const keys = [...new Set(Array.from({length: random(10)}, () => String(random(10))))];
			patch(list, keys.map((key) => h('li', {key}, key)));
			same([...list.childNodes].map((row) => row.textContent).join(), keys.join(), 'the order');
			for (const row of list.children) same(before.get(row.textContent) ?? row, row, 'the element');
			before = new Map([...list.children].map((row) => [row.textContent, row]));
		}`,

	"a chart marks consumption, and breaks where nothing was measured": `
		const {flowCard} = await import('./widgets/history.js');
		const point = (second, mark) => ({time: new Date(second * 1000).toISOString(), seconds: 5, produced: 10, consumed: 5, mark});
		const chart = draw(flowCard([point(0), point(5, 'under'), point(10, 'under'), point(15, 'over'), point(45), point(50)]));
		const bands = [...chart.querySelectorAll('.band')].map((band) => ['class', 'x', 'width'].map((a) => band.getAttribute(a)).join(' '));
		same(bands.join(), 'band under 0 20,band over 20 10', 'the bands');
		same(chart.querySelectorAll('.first .line').length, 2, 'the stretches of a line');`,

	"following skips ahead when it is outrun, unless it searches": `
		const {Reader} = await import('./lib/reader.js');
		for (const [searching, want] of [[false, '0,9000 true'], [true, '0,1 false']]) {
			let pages = 0;
			const reader = new Reader(async ({cursor}) => {
				const offset = Number(cursor ?? 9000 * pages);
				return {messages: [{partition: 0, offset}], newer: String(offset + 1), at_end: false, remaining: 9000, scanned: ++pages};
			});
			await reader.follow(() => pages < 2, searching);
			same(reader.messages.map((m) => m.offset) + ' ' + reader.skipped, want, 'what was read');
		}`,
}

func browserModules(t *testing.T, b *browserTab) {
	for name, body := range browserModuleCases {
		if fault := b.eval(fmt.Sprintf(`(async () => {
			const {h, patch} = await import('./lib/dom.js');
			let seed = 1;
			const random = (n) => (seed = seed * 48271 %% 2147483647) %% n;
			const draw = (view, box = document.createElement('div')) => (patch(box, [view]), box);
			const same = (got, want, what) => { if (got !== want) throw new Error(what + ': ' + got + ', want ' + want); };
			%s
		})().then(() => '', (error) => error.stack)`, body)); fault != "" {
			t.Errorf("%s: %s", name, fault)
		}
	}
}
