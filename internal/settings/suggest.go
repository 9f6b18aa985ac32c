package settings

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the choice that word is most likely a slip for.
func Closest(word string, choices []string) (best string, found bool) {
	if len(word) > 40 || len(choices) > 100 {
		return "", false // the search would be slow in a file with very many mistakes
	}
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "-", "_") }
	word = fold(word)
	least := min(max(len(word)/3, 1), 3) + 1
	for _, choice := range choices {
		folded := fold(choice)
		if max(len(word)-len(folded), len(folded)-len(word)) >= least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		if distance == 2 && swapped(word, folded) {
			distance = 1
		}
		if distance < least && distance < len(word) {
			best, found, least = choice, true, distance
		}
	}
	return best, found
}

// swapped reports whether two words differ only in the order of two neighbouring letters.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Suggest returns a remark in brackets on a word that is none of the choices: the closest one, or else
// what there is to choose from.
func Suggest(word string, choices []string) string {
	const most = 30
	best, found := Closest(word, choices)
	switch {
	case found:
		return fmt.Sprintf("(did you mean %q?)", best)
	case len(choices) == 0:
		return "(there are none)"
	case len(choices) > most:
		return "(expected one of: " + strings.Join(choices[:most], ", ") + ", ...)"
	}
	return "(expected one of: " + strings.Join(choices, ", ") + ")"
}
