package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
)

func TestNoMessageRepeatsASecretThatLacksItsQuotes(t *testing.T) {
	for name, target := range map[string]any{
		"token": new(struct {
			Secret component.Secret `yaml:"token"`
		}),
		"secret_key": new(struct {
			Secret component.Secret `yaml:"secret_key"`
		}),
		"access_key": new(struct {
			Secret component.Secret `yaml:"access_key"`
		}),
	} {
		for _, form := range []string{"%s: %%hush", "{%s: hush{a}}", "{%s: a,hush}"} {
			text := fmt.Sprintf(form, name)
			root, problems := Read([]byte(text), func(string) (string, bool) { return "", false })
			if root != nil {
				d := Decoder{Root: root}
				d.Decode(root, Scope{}, target)
				problems = d.Problems
			}
			if len(problems) == 0 || strings.Contains(fmt.Sprintf("%+v", problems), "hush") {
				t.Errorf("%s gives %+v", text, problems)
			}
		}
	}
}
