package secrets

const (
	minCard, maxCard = 13, 19
	// minHash is the length from which a hexadecimal word is taken for an id or a hash.
	minHash = 24
)

func (m *Masker) findCards(text []byte) {
	// A card starts with at least four digits in a row, so only every fourth byte needs a look.
	for at := 3; at < len(text); at += 4 {
		if !is(text[at], digit) {
			continue
		}
		start := skipBack(text, at, digit)
		if at = skip(text, at, digit); at-start >= 4 {
			m.cardAt(text, start)
			// The digits may start inside an escape.
			if byteAt(text, start-1) == '%' {
				m.cardAt(text, start+2)
			} else if byteAt(text, start-1) == 'u' && byteAt(text, start-2) == '\\' {
				m.cardAt(text, start+4)
			}
		}
	}
}

// cardAt adds the card that starts at an index, if one does: its digits in a row, or four and then groups
// of up to six. Other numbers may follow, so each group may be the last.
func (m *Masker) cardAt(text []byte, start int) {
	var store [maxCard]byte
	digits := store[:0]
	for at, groups := start, 0; ; groups++ {
		end := skip(text, at, digit)
		size := end - at
		if size == 0 || len(digits)+size > maxCard || groups > 0 && size > 6 {
			return
		}
		digits = append(digits, text[at:end]...)
		if isCard(digits) && !isPartOfMore(text, start, end) {
			m.add(start, end, card)
		}
		gap := gapLength(text[end:])
		if gap == 0 || size < 3 || groups == 0 && size != 4 {
			return
		}
		at = end + gap
	}
}

func gapLength(text []byte) int {
	for _, gap := range [...]string{" ", "-", "+", "%20", "\u00a0", "\u2013"} {
		if hasPrefix(text, gap) {
			return len(gap)
		}
	}
	return 0
}

// isCard checks the issuer's range too: one number in ten passes Luhn's test, times and ids among them.
func isCard(digits []byte) bool {
	n := len(digits)
	if n < minCard {
		return false
	}
	switch first, second := digits[0], digits[1]; {
	case '4' <= first && first <= '6':
	case first == '3' && n >= 14:
	case first == '2' && '2' <= second && second <= '7' && n >= 16:
	case first == '8' && (second == '1' || second == '2') && n >= 16:
	default:
		return false
	}
	sum := 0
	for i := range digits {
		d := int(digits[n-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// isPartOfMore reports whether digits are the fraction of a number, or a stretch of a hash.
func isPartOfMore(text []byte, start, end int) bool {
	if skip(text, start, digit) < end {
		return false // neither has groups
	}
	if byteAt(text, start-1) == '.' && isAt(text, start-2, digit) {
		return true
	}
	from, to := start, end
	for to-from < minHash && isAt(text, from-1, hex) {
		from--
	}
	for to-from < minHash && isAt(text, to, hex) {
		to++
	}
	return to-from >= minHash
}
