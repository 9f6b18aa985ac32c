package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
)

const (
	// sessionTimeout is how long the partitions of a member that was killed lie idle.
	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = time.Minute
	// beat is the time between heartbeats, and between commits.
	beat        = time.Second
	callTimeout = 6 * time.Second
	// drainTime is how long a partition that is given up waits for confirmations. The rest is left
	// uncommitted, for its next owner.
	drainTime = 4 * time.Second
	leaveTime = 2 * time.Second

	groupTrouble = "the consumer group"
)

var errFinished = errors.New("the consumer has finished")

// member is the consumer's side of the group protocol. All of it belongs to one goroutine, so a commit
// never races with a change of generation, and no bolt can hold up a heartbeat.
type member struct {
	*Consumer
	conn       *kafka.Conn
	strategy   cooperative
	id         string
	generation int32
	joined     bool
	planned    map[string]int // as the leader: the partition counts that the assignment was made for
	left       int64          // with Once: the offsets that other members had yet to commit
	subscribed []string       // the topics that it has joined with
	soon       bool           // it waits for something, and should look again before the next beat
	finishing  chan struct{}  // closed when Finish has returned
}

func (m *member) run(ctx context.Context) {
	m.forget()
	defer m.leave(ctx)
	var retries backoff.Backoff
	for ctx.Err() == nil {
		finished, err := m.step(ctx)
		switch {
		case finished:
			return
		case err == nil:
			retries.Reset()
			m.Part.Recovered(groupTrouble)
			if m.joined {
				m.pause(ctx)
			}
		case ctx.Err() == nil:
			if retries.Lasting() {
				m.Part.Trouble(groupTrouble, fmt.Errorf("%w; retrying until it works", err))
			}
			_ = retries.Sleep(ctx) // the loop looks at ctx
		}
	}
}

func (m *member) pause(ctx context.Context) {
	pause := beat
	if m.soon {
		pause, m.soon = lookEvery, false
	}
	select {
	case <-time.After(pause):
	case <-m.wakeMember:
	case <-ctx.Done():
	}
}

func (m *member) step(ctx context.Context) (finished bool, err error) {
	if !m.joined || m.outdated() {
		err = m.rebalance(ctx)
	} else {
		err = m.heartbeat(ctx)
	}
	if err != nil {
		return false, m.react(err)
	}
	if err := m.react(errors.Join(m.load(ctx), m.commit(ctx))); err != nil || !m.Once {
		return false, err
	}
	return m.finish(ctx)
}

// react takes the steps that an error of the coordinator calls for, and returns it unless it is routine.
func (m *member) react(err error) error {
	switch {
	case errors.Is(err, sarama.ErrUnknownMemberId), errors.Is(err, sarama.ErrIllegalGeneration):
		if lost := m.owned(); len(lost) > 0 {
			m.Log.Warn().Str("partitions", describe(lost)).Msg("the group has dropped this member; what it had not committed is read again")
		}
		if errors.Is(err, sarama.ErrUnknownMemberId) {
			m.id = "" // else the group still knows the id, and would wait for it to join
		}
		m.forget()
		return nil
	case errors.Is(err, sarama.ErrRebalanceInProgress):
		m.joined = false
		return nil
	case errors.Is(err, sarama.ErrInconsistentGroupProtocol):
		m.fail(fmt.Errorf("group %s has members of another program: choose another group, which for a topology is its name", m.Group))
	}
	return err
}

// forget gives up the generation and the claims, without a commit.
func (m *member) forget() {
	m.generation, m.joined = unknown, false
	m.strategy = sarama.NewBalanceStrategyCooperativeSticky().(cooperative)
	m.release(m.revoke(m.owned()))
}

// call runs one exchange with the coordinator. After an error of the connection, the next call finds
// the coordinator anew.
func (m *member) call(ctx context.Context, timeout time.Duration, what string, exchange func(*kafka.Conn) (sarama.KError, error)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if m.conn == nil || m.conn.Aborted() {
		m.conn.Close()
		var err error
		if m.conn, err = m.client.Coordinator(ctx, sarama.CoordinatorGroup, m.Group, rebalanceTimeout+callTimeout); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, m.conn.Abort)()
	code, err := exchange(m.conn)
	if err != nil || code == sarama.ErrNotCoordinatorForConsumer || code == sarama.ErrConsumerCoordinatorNotAvailable {
		m.conn.Abort()
	}
	if err == nil && code != sarama.ErrNoError {
		err = code
	}
	if err != nil {
		return fmt.Errorf("%s at %s: %w", what, m.conn.Addr(), err)
	}
	return nil
}

func (m *member) heartbeat(ctx context.Context) error {
	return m.call(ctx, callTimeout, "send a heartbeat", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.Heartbeat(&sarama.HeartbeatRequest{Version: 3, GroupId: m.Group, MemberId: m.id, GenerationId: m.generation})
		if err != nil {
			return 0, err
		}
		return resp.Err, nil
	})
}

// leave hands the partitions over at once. If it fails, the session's timeout does the same.
func (m *member) leave(ctx context.Context) {
	defer func() { m.conn.Close() }()
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime+leaveTime)
	defer cancel()
	if err := m.handOver(ctx, m.owned()); err != nil {
		m.Log.Warn().Err(err).Msg("the last offsets were not committed, so some records will be read again")
	}
	err := m.call(ctx, leaveTime, "leave the group", func(conn *kafka.Conn) (sarama.KError, error) {
		_, err := conn.LeaveGroup(&sarama.LeaveGroupRequest{Version: 2, GroupId: m.Group, MemberId: m.id})
		return sarama.ErrNoError, err
	})
	m.Log.Debug().Err(err).Msg("left the group")
}

func (m *member) owned() []partition {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.claims))
}

func byTopic(partitions []partition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, p := range partitions {
		topics[p.Topic] = append(topics[p.Topic], p.ID)
	}
	return topics
}

func describe(partitions []partition) string {
	topics := byTopic(partitions)
	text := ""
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		slices.Sort(topics[name])
		text += fmt.Sprintf(" %s%v", name, topics[name])
	}
	if text == "" {
		return "none"
	}
	return text[1:]
}
