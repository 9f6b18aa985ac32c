package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

const autoCreate = "auto.create.topics.enable"

func (p *probe) topic(ctx context.Context, n Need) (Verdict, string) {
	switch {
	case len(n.Patterns) > 0:
		return p.matchingTopics(ctx, n)
	case n.Prefix:
		return Unsure, "not tried: the names depend on the events"
	}
	resp, err := p.describe(ctx, n.Name)
	if err != nil {
		return Failed, err.Error()
	}
	return p.judgeTopic(ctx, n, resp.Topics[0], resp.Brokers)
}

// matchingTopics tries those that exist now, and tells of the first that is worst off.
func (p *probe) matchingTopics(ctx context.Context, n Need) (Verdict, string) {
	names, err := p.client.Topics(ctx)
	if err != nil {
		return Failed, err.Error()
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(n.Patterns, func(matches func(string) bool) bool { return matches(name) })
	})
	if len(names) == 0 {
		return Unsure, "no topic matches the pattern yet, or this login may not describe those that do"
	}
	resp, err := p.describe(ctx, names...)
	if err != nil {
		return Failed, err.Error()
	}
	needed, _ := n.operations(0)
	worst, text := OK, fmt.Sprintf("%d topic(s) match the pattern; each has its leaders, and allows %s", len(names), needed)
	for _, t := range resp.Topics {
		n.Name = t.Name
		switch verdict, why := p.judgeTopic(ctx, n, t, resp.Brokers); {
		case verdict == Failed:
			return Failed, t.Name + ": " + why
		case verdict == Unsure && worst == OK:
			worst, text = Unsure, t.Name+": "+why
		}
	}
	return worst, text
}

func (p *probe) describe(ctx context.Context, topics ...string) (resp *sarama.MetadataResponse, err error) {
	err = p.client.Ask(ctx, func(conn *kafka.Conn) (err error) {
		resp, err = metadata(conn, topics...)
		return err
	})
	if err == nil && len(resp.Topics) != len(topics) {
		err = errors.New("the broker has left it out of its answer")
	}
	return resp, err
}

func (p *probe) judgeTopic(ctx context.Context, n Need, t *sarama.TopicMetadata, brokers []*sarama.Broker) (Verdict, string) {
	verdict, permission := n.permitted(t.TopicAuthorizedOperations)
	switch {
	case t.Err == sarama.ErrTopicAuthorizationFailed:
		return Failed, "forbidden: grant " + n.ACLs()
	case verdict == Failed:
		return Failed, permission
	case t.Err == sarama.ErrUnknownTopicOrPartition:
		return p.missingTopic(ctx, n)
	case t.Err != sarama.ErrNoError:
		return Failed, t.Err.Error()
	}
	var leaderless []int32
	for _, partition := range t.Partitions {
		if !slices.ContainsFunc(brokers, func(b *sarama.Broker) bool { return b.ID() == partition.Leader }) {
			leaderless = append(leaderless, partition.ID)
		}
	}
	if len(leaderless) > 0 {
		slices.Sort(leaderless)
		return Failed, fmt.Sprintf("partitions %v have no leader: bring their brokers back", leaderless)
	}
	return verdict, fmt.Sprintf("%d partition(s), each with a leader; %s", len(t.Partitions), permission)
}

func (p *probe) missingTopic(ctx context.Context, n Need) (Verdict, string) {
	switch {
	case !n.Write && n.Create == nil:
		return Failed, "does not exist: create it, or correct its name"
	case n.Create == nil && p.config[autoCreate] == "false":
		return Failed, "does not exist, and " + autoCreate + " is off: create it, or set create_topics"
	}
	refusal, err := p.rehearseCreation(ctx, n)
	switch {
	case err != nil:
		return Failed, "does not exist, and whether it can be created is unknown: " + err.Error()
	case refusal != nil && refusal.Err == sarama.ErrTopicAuthorizationFailed:
		return Failed, "does not exist, and creating it is forbidden: create it, or grant Create"
	case refusal != nil && refusal.Err != sarama.ErrNoError && refusal.Err != sarama.ErrTopicAlreadyExists:
		return Failed, "does not exist, and cannot be created: " + refusal.Error()
	case n.Create == nil && p.config[autoCreate] == "":
		return Unsure, "does not exist; it will be created only if " + autoCreate + " is on"
	}
	return OK, "does not exist yet, and will be created"
}

// rehearseCreation has the controller validate the request, and no more.
func (p *probe) rehearseCreation(ctx context.Context, n Need) (*sarama.TopicError, error) {
	i := slices.IndexFunc(p.cluster.Brokers, func(b *sarama.Broker) bool { return b.ID() == p.cluster.ControllerID })
	if i < 0 {
		return nil, sarama.ErrControllerNotAvailable
	}
	conn, err := p.client.Dial(ctx, p.cluster.Brokers[i].Addr(), kafka.RequestTimeout)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	const validateOnly = true
	shape := cmp.Or(n.Create, &kafka.NewTopic{})
	details := map[string]*sarama.TopicDetail{
		n.Name: {NumPartitions: int32(cmp.Or(shape.Partitions, -1)), ReplicationFactor: int16(cmp.Or(shape.Replication, -1))},
	}
	resp, err := conn.CreateTopics(sarama.NewCreateTopicsRequest(kafka.Version(), details, patience, validateOnly))
	if err != nil {
		return nil, err
	}
	return resp.TopicErrors[n.Name], nil
}
