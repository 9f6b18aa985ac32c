package expression

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"pgregory.net/rapid"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawCondition(t *rapid.T, depth int, relation func(*rapid.T) string) string {
	if depth == 0 || rapid.Bool().Draw(t, "leaf") {
		return relation(t)
	}
	left, right := drawCondition(t, depth-1, relation), drawCondition(t, depth-1, relation)
	return fmt.Sprintf("%s(%s) %s (%s)", pick(t, "", "not ", "!"), left, pick(t, "and", "or", "&&", "||"), right)
}

func TestClosuresAgreeWithTheVirtualMachine(t *testing.T) {
	values := []any{
		nil, true, false, 0, 1, 2, -1, 1.0, 1.5, math.NaN(), math.MaxInt64, float64(math.MaxInt64), "", "a", "ab", "(",
		time.Unix(5, 0), []any{}, []any{1, "a", nil}, map[string]any{"a": 1},
	}
	anyRelation := func(t *rapid.T) string {
		left := pick(t, "a", "b", "gone", "a.a", "b[0]", "body", "time", "(a ?? b)")
		right := pick(t, "a", "b", "null", "true", "1", "-1", "1.5", `"a"`, `""`, `["a", ""]`, `[1, "a", null]`, "(0..2)")
		operator := pick(t, "==", "!=", "<", "<=", ">", ">=", "in", "not in", "contains", "startsWith", "endsWith", "matches")
		return pick(t, left, left+" "+operator+" "+right, left+" "+operator+" "+right)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := drawCondition(t, 2, anyRelation)
		var direct, machine Expression
		// A let has no closure, so all that is inside it runs in the virtual machine.
		for x, source := range map[*Expression]string{&direct: text, &machine: "let unused = 0; " + text} {
			if err := x.UnmarshalText([]byte(source)); err != nil {
				t.Fatal(err)
			}
		}
		for range 30 {
			e := newEvent("ab", map[string]any{"a": rapid.SampledFrom(values).Draw(t, "a"), "b": rapid.SampledFrom(values).Draw(t, "b")})
			got, gotErr := direct.NewEvaluator().Bool(e)
			want, wantErr := machine.NewEvaluator().Bool(e)
			if got != want || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s: closures give %v, %v; the machine gives %v, %v", text, got, gotErr, want, wantErr)
			}
		}
	})
}

func TestWellTypedConditionsMeanWhatTheyDoInExpr(t *testing.T) {
	typedRelation := func(t *rapid.T) string {
		number := func() string { return pick(t, "n", "f", "1", "-2", "0.5", "n + 1", "len(s)", "n * f") }
		text := func() string { return pick(t, "s", `"a"`, `"ab"`, `""`, `s + "b"`, "upper(s)") }
		ordering := func() string { return pick(t, " < ", " <= ", " > ", " >= ") }
		return pick(t,
			number()+pick(t, ordering(), " == ", " != ")+number(),
			number()+ordering()+number()+ordering()+number(),
			text()+pick(t, ordering(), " == ", " contains ", " startsWith ", " endsWith ", " matches ")+text(),
			pick(t, "n in -1..1", "n in [0, 2]", `s in ["a", "b"]`, `s not in ["ab"]`),
		)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := drawCondition(t, 2, typedRelation)
		fields := map[string]any{
			"n": rapid.IntRange(-2, 2).Draw(t, "n"), "f": float64(rapid.IntRange(-4, 4).Draw(t, "f")) / 2, "s": pick(t, "", "a", "b", "ab"),
		}
		var x Expression
		if err := x.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		got, gotErr := x.NewEvaluator().Bool(newEvent("", fields))
		if want, wantErr := expr.Eval(text, fields); got != want || gotErr != nil || wantErr != nil {
			t.Fatalf("%s: got %v, %v; expr gives %v, %v", text, got, gotErr, want, wantErr)
		}
	})
}
