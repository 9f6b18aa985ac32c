package consumer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// cooperative is sarama's cooperative-sticky assignor. It gives a partition to its new owner only in
// the round after the old one has let go.
type cooperative interface {
	sarama.SubscriptionUserDataBalanceStrategy
	sarama.OnAssignmentBalanceStrategy
}

// rebalance takes part in one round. The partitions that stay are read all the while.
func (m *member) rebalance(ctx context.Context) error {
	m.joined, m.planned = false, nil
	joined, err := m.join(ctx)
	if errors.Is(err, sarama.ErrMemberIdRequired) {
		joined, err = m.join(ctx)
	}
	if err != nil {
		return err
	}
	assigned, err := m.sync(ctx, joined)
	if err != nil {
		return err
	}
	m.Part.Started()

	before := m.owned()
	revoked := slices.DeleteFunc(slices.Clone(before), func(p partition) bool { return slices.Contains(assigned[p.Topic], p.ID) })
	m.claim(assigned)
	err = m.handOver(ctx, revoked)
	if now := describe(m.owned()); now != describe(before) {
		m.Log.Info().Str("partitions", now).Msg("assigned")
	}
	m.joined = len(revoked) == 0
	return err
}

func (m *member) join(ctx context.Context) (resp *sarama.JoinGroupResponse, err error) {
	m.subscribed = m.topicNames()
	subscription := &sarama.ConsumerGroupMemberMetadata{Version: 1, Topics: m.subscribed}
	for topic, ids := range byTopic(m.owned()) {
		subscription.OwnedPartitions = append(subscription.OwnedPartitions, &sarama.OwnedPartition{Topic: topic, Partitions: ids})
	}
	if subscription.UserData, err = m.strategy.SubscriptionUserData(subscription.Topics); err != nil {
		return nil, err
	}
	req := &sarama.JoinGroupRequest{
		Version: 5, GroupId: m.Group, MemberId: m.id, ProtocolType: "consumer",
		SessionTimeout: int32(sessionTimeout.Milliseconds()), RebalanceTimeout: int32(rebalanceTimeout.Milliseconds()),
	}
	if err := req.AddGroupProtocolMetadata(m.strategy.Name(), subscription); err != nil {
		return nil, err
	}
	err = m.call(ctx, rebalanceTimeout+callTimeout, "join the group", func(conn *kafka.Conn) (_ sarama.KError, err error) {
		if resp, err = conn.JoinGroup(req); err != nil {
			return 0, err
		}
		return resp.Err, nil
	})
	if err == nil || errors.Is(err, sarama.ErrMemberIdRequired) {
		m.id = resp.MemberId
	}
	if err == nil {
		m.generation = resp.GenerationId
		m.strategy.OnAssignment(nil, m.generation)
	}
	return resp, err
}

func (m *member) sync(ctx context.Context, joined *sarama.JoinGroupResponse) (assigned map[string][]int32, err error) {
	req := &sarama.SyncGroupRequest{Version: 3, GroupId: m.Group, GenerationId: m.generation, MemberId: m.id}
	if joined.LeaderId == m.id {
		if err := m.plan(ctx, joined, req); err != nil {
			return nil, err
		}
	}
	err = m.call(ctx, rebalanceTimeout+callTimeout, "get the group's assignment", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.SyncGroup(req)
		if err != nil {
			return 0, err
		}
		if resp.Err != sarama.ErrNoError || len(resp.MemberAssignment) == 0 {
			return resp.Err, nil
		}
		assignment, err := resp.GetMemberAssignment()
		if err == nil {
			assigned = assignment.Topics
		}
		return resp.Err, err
	})
	return assigned, err
}

// plan assigns every member's partitions, as the group's leader.
func (m *member) plan(ctx context.Context, joined *sarama.JoinGroupResponse, req *sarama.SyncGroupRequest) error {
	members, err := joined.GetMembers()
	if err != nil {
		return err
	}
	partitions := map[string][]int32{}
	for _, subscription := range members {
		for _, topic := range subscription.Topics {
			partitions[topic] = nil
		}
	}
	layouts, err := m.client.Layouts(ctx, slices.Collect(maps.Keys(partitions)), false)
	if err != nil {
		return err
	}
	m.noteLayouts(layouts)
	m.mu.Lock()
	m.planned = maps.Clone(m.counts) // a topic that cannot be described just now keeps its partitions
	m.mu.Unlock()
	for topic := range layouts {
		for id := range m.planned[topic] {
			partitions[topic] = append(partitions[topic], int32(id))
		}
	}
	maps.DeleteFunc(partitions, func(_ string, ids []int32) bool { return len(ids) == 0 })
	plan, err := m.share(members, partitions)
	if err != nil {
		return err
	}
	for id := range members {
		if err := req.AddGroupAssignmentMember(id, &sarama.ConsumerGroupMemberAssignment{Topics: plan[id]}); err != nil {
			return err
		}
	}
	return nil
}

// share balances the endless topics and the others separately. The assignor counts only partitions, and
// would give one member all of a topology's input and another all of its shuffles, which are far less work.
func (m *member) share(members map[string]sarama.ConsumerGroupMemberMetadata, partitions map[string][]int32) (sarama.BalanceStrategyPlan, error) {
	whole := sarama.BalanceStrategyPlan{}
	for _, endless := range []bool{false, true} {
		other := func(topic string) bool { return m.Topics[topic].Endless != endless }
		some, narrowed := maps.Clone(partitions), maps.Clone(members)
		if maps.DeleteFunc(some, func(topic string, _ []int32) bool { return other(topic) }); len(some) == 0 {
			continue
		}
		for id, s := range narrowed {
			s.Topics = slices.DeleteFunc(slices.Clone(s.Topics), other)
			s.OwnedPartitions = slices.DeleteFunc(slices.Clone(s.OwnedPartitions), func(o *sarama.OwnedPartition) bool { return other(o.Topic) })
			narrowed[id] = s
		}
		plan, err := m.strategy.Plan(narrowed, some)
		if err != nil {
			return nil, err
		}
		for id, topics := range plan {
			for topic, ids := range topics {
				whole.Add(id, topic, ids...)
			}
		}
	}
	return whole, nil
}

// outdated reports whether other topics match now, or this member is the leader and a topic has other partitions
// than it assigned.
func (m *member) outdated() bool {
	if !slices.Equal(m.subscribed, m.topicNames()) {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic := range m.topics {
		if m.planned != nil && m.planned[topic] != m.counts[topic] {
			return true
		}
	}
	return false
}

func (m *member) claim(assigned map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settled.id, m.settled.generation = m.id, m.generation
	for topic, ids := range assigned {
		for _, id := range ids {
			p := partition{Topic: topic, ID: id}
			if _, subscribed := m.topics[topic]; subscribed && m.claims[p] == nil {
				m.newClaim(p)
			}
		}
	}
}

// handOver stops reading some partitions, and commits what is confirmed within drainTime.
func (m *member) handOver(ctx context.Context, partitions []partition) error {
	if len(partitions) == 0 {
		return nil
	}
	claims := m.revoke(partitions)
	// The commit must outlive a shutdown that begins meanwhile.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime+leaveTime)
	defer cancel()
	defer m.release(claims)
	for deadline := time.Now().Add(drainTime); !m.drained(claims) && time.Now().Before(deadline); {
		m.receiver.Flush()
		select {
		case <-m.wakeMember:
		case <-time.After(drainTime / 16):
		}
	}
	return m.commit(ctx)
}

func (m *member) revoke(partitions []partition) []*Claim {
	m.mu.Lock()
	defer m.mu.Unlock()
	claims := make([]*Claim, len(partitions))
	for i, p := range partitions {
		claims[i] = m.claims[p]
		claims[i].revoked = true
	}
	return claims
}

func (m *member) drained(claims []*Claim) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !slices.ContainsFunc(claims, func(cl *Claim) bool {
		return cl.reader != nil && cl.ctx.Err() == nil && (cl.confirmed < cl.next || cl.reader.Busy())
	})
}

func (m *member) release(claims []*Claim) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, cl := range claims {
		cl.end()
		delete(m.claims, cl.Partition)
	}
}
