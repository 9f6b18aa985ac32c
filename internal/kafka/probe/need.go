package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Kind is a kind of resource that ACLs are given on.
type Kind string

// The kinds of resource.
const (
	Topic           Kind = "topic"
	Group           Kind = "group"
	TransactionalID Kind = "transactional id"
)

// Need is a resource, and what is done with it.
type Need struct {
	Kind Kind
	Name string
	// Prefix says that Name is only how the names start.
	Prefix bool
	// Patterns choose the topics to try, among those with the prefix.
	Patterns    []func(topic string) bool
	Read, Write bool
	// Own is for a shuffle or a state topic, whose settings are checked. Trim says that its records are deleted.
	Own, Trim bool
	// Create says how Millrace creates the topic if it is missing. Without it, a writer leaves that to the cluster.
	Create *kafka.NewTopic
}

// Resource names the resource, with a star after a prefix.
func (n Need) Resource() string {
	if n.Prefix {
		return fmt.Sprintf("%s %s*", n.Kind, n.Name)
	}
	return fmt.Sprintf("%s %s", n.Kind, n.Name)
}

// ACLs names the operations to allow.
func (n Need) ACLs() string {
	text, _ := n.operations(0)
	switch {
	case n.Kind == TransactionalID:
		text += ", Describe"
	case n.Kind == Topic && (n.Write || n.Create != nil):
		text += "; Create, unless it is made beforehand"
	}
	return text
}

// operations names those that are needed, and those of them that a broker's bit field lacks.
func (n Need) operations(allowed int32) (needed, lacking string) {
	var all, missing []string
	add := func(wanted bool, op sarama.AclOperation) {
		if wanted {
			all = append(all, op.String())
			if allowed&(1<<op) == 0 {
				missing = append(missing, op.String())
			}
		}
	}
	add(n.Read, sarama.AclOperationRead)
	add(n.Write, sarama.AclOperationWrite)
	add(n.Trim, sarama.AclOperationDelete)
	add(n.Own, sarama.AclOperationDescribeConfigs)
	return strings.Join(all, ", "), strings.Join(missing, ", ")
}

// permitted judges a broker's bit field of allowed operations, which is not positive if it does not tell.
func (n Need) permitted(allowed int32) (Verdict, string) {
	needed, lacking := n.operations(allowed)
	switch {
	case allowed <= 0:
		return Unsure, "the broker does not tell whether it allows " + needed
	case lacking != "":
		return Failed, "forbidden: grant " + lacking
	}
	return OK, "allows " + needed
}

// example returns a name that the resource's ACLs cover. For a prefix, it is one that nobody uses.
func (n Need) example() string {
	if n.Prefix {
		return n.Name + "check-" + rand.Text()
	}
	return n.Name
}

func (p *probe) need(ctx context.Context, n Need) Finding {
	try := p.topic
	switch n.Kind {
	case Group:
		try = p.group
	case TransactionalID:
		try = p.transactions
	}
	verdict, text := try(ctx, n)
	return Finding{verdict, n.Resource(), text}
}
