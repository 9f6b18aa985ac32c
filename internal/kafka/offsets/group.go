// Package offsets reads a consumer group's offsets and lag, moves them, and deletes topics that a group has
// read. It works for any group, joins none, and prints nothing.
package offsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
)

const (
	// None stands for an offset that the group has not committed.
	None int64 = -1
	// Unknown is the state of a group that does not exist, or that uses the newer group protocol (KIP-848).
	Unknown = "Unknown"
	// settleTime is how long a change of coordinator or leader is waited for.
	settleTime = 10 * time.Second
	// pendingTime is far more than a live member takes to end a transaction that has offsets.
	pendingTime = time.Second
)

// Group is a consumer group as it was when it was read.
type Group struct {
	Name string `json:"group"`
	// State is Kafka's word, such as Stable or Empty, or else Unknown.
	State   string   `json:"state"`
	Members []Member `json:"members"`
	// Partitions are sorted by topic and number.
	Partitions []Partition `json:"partitions"`
	// Missing has the topics that were asked for and do not exist.
	Missing []string `json:"missing_topics,omitempty"`

	client  *kafka.Client
	layouts map[string]kafka.Layout
	owners  map[kafka.Partition]string
	commits map[kafka.Partition]commit
}

// Member is a member of a group.
type Member struct {
	ID     string `json:"id"`
	Client string `json:"client"`
	Host   string `json:"host"`
}

type commit struct {
	offset  int64
	pending bool
}

// Describe reads a group's members and committed offsets. Its partitions are left to Measure.
func Describe(ctx context.Context, client *kafka.Client, name string) (*Group, error) {
	g := &Group{Name: name, client: client, Partitions: []Partition{}}
	return g, g.ask(ctx, func(conn *kafka.Conn) error {
		if err := g.readMembers(conn); err != nil {
			return err
		}
		return g.readCommits(ctx, conn)
	})
}

// HasOffsets reports whether the group has any offset, or one is pending.
func (g *Group) HasOffsets() bool { return len(g.commits) > 0 }

// Topics returns the topics for which the group has an offset or an assignment.
func (g *Group) Topics() []string {
	var topics []string
	for p := range g.owners {
		topics = append(topics, p.Topic)
	}
	for p := range g.commits {
		topics = append(topics, p.Topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// CheckIdle returns an error, with the remedy, unless the group has neither members nor a pending transaction.
func (g *Group) CheckIdle() error {
	if len(g.Members) > 0 {
		var hosts []string
		for _, m := range g.Members {
			hosts = append(hosts, m.Host)
		}
		slices.Sort(hosts)
		return g.inUse(" on " + strings.Join(slices.Compact(hosts), ", "))
	}
	for _, c := range g.commits {
		if c.pending {
			return fmt.Errorf("group %s has offsets in a pending transaction: try again when Kafka has ended it, "+
				"which for a killed runner takes up to 20 s", g.Name)
		}
	}
	return nil
}

func (g *Group) inUse(where string) error {
	return fmt.Errorf("group %s has members%s: stop them all first; one that was killed leaves when its session ends, "+
		"which for Millrace takes 10 s", g.Name, where)
}

// ask calls the group's coordinator.
func (g *Group) ask(ctx context.Context, call func(*kafka.Conn) error) error {
	err := settle(ctx, func() error {
		conn, err := g.client.Coordinator(ctx, sarama.CoordinatorGroup, g.Name, kafka.RequestTimeout)
		if err != nil {
			return err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Abort)()
		return call(conn)
	})
	switch {
	case errors.Is(err, sarama.ErrGroupAuthorizationFailed):
		return fmt.Errorf("group %s is forbidden: grant Read on it", g.Name)
	case errors.Is(err, sarama.ErrUnknownMemberId), errors.Is(err, sarama.ErrRebalanceInProgress), errors.Is(err, sarama.ErrIllegalGeneration):
		return g.inUse("")
	}
	return err
}

// settle repeats a call for as long as it fails because a coordinator or a leader is changing.
func settle(ctx context.Context, call func() error) error {
	passing := []sarama.KError{
		sarama.ErrOffsetsLoadInProgress, sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer,
		sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition, sarama.ErrOffsetNotAvailable,
	}
	var pause backoff.Backoff
	for deadline := time.Now().Add(settleTime); ; {
		err := call()
		if code, _ := errors.AsType[sarama.KError](err); !slices.Contains(passing, code) || time.Now().After(deadline) || pause.Sleep(ctx) != nil {
			return err
		}
	}
}

func (g *Group) readMembers(conn *kafka.Conn) error {
	resp, err := conn.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: []string{g.Name}})
	switch {
	case err != nil:
	case len(resp.Groups) != 1:
		err = sarama.ErrIncompleteResponse
	default:
		err = g.setMembers(resp.Groups[0])
	}
	if err != nil {
		return fmt.Errorf("describe group %s: %w", g.Name, err)
	}
	return nil
}

func (g *Group) setMembers(d *sarama.GroupDescription) error {
	if d.Err != sarama.ErrNoError && d.Err != sarama.ErrGroupIDNotFound {
		return d.Err
	}
	g.State, g.Members, g.owners = d.State, []Member{}, map[kafka.Partition]string{}
	if d.State == "Dead" || d.State == "" {
		g.State = Unknown
	}
	for id, m := range d.Members {
		g.Members = append(g.Members, Member{ID: id, Client: m.ClientId, Host: strings.TrimPrefix(m.ClientHost, "/")})
		// Groups that are not consumers, such as Kafka Connect's, have assignments of another form.
		if a, err := m.GetMemberAssignment(); d.ProtocolType == "consumer" && err == nil && a != nil {
			for topic, partitions := range a.Topics {
				for _, p := range partitions {
					g.owners[kafka.Partition{Topic: topic, ID: p}] = id
				}
			}
		}
	}
	slices.SortFunc(g.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

// readCommits reads stable offsets. Where a transaction stays pending, it takes the offset from before that.
func (g *Group) readCommits(ctx context.Context, conn *kafka.Conn) (err error) {
	var pause backoff.Backoff
	for deadline := time.Now().Add(pendingTime); ; {
		var pending bool
		if g.commits, pending, err = g.fetchCommits(conn, true); err != nil || !pending {
			return err
		}
		if time.Now().After(deadline) {
			break
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
	former, _, err := g.fetchCommits(conn, false)
	for p, c := range former {
		if g.commits[p].pending {
			g.commits[p] = commit{c.offset, true}
		}
	}
	return err
}

// fetchCommits reads all the group's offsets. A broker lists a partition whose very first offset is pending
// only when it is asked for that partition, so those that Measure has found are asked for by name.
func (g *Group) fetchCommits(conn *kafka.Conn, stable bool) (commits map[kafka.Partition]commit, pending bool, err error) {
	requests := []map[string][]int32{nil}
	if len(g.Partitions) > 0 {
		named := map[string][]int32{}
		for _, p := range g.Partitions {
			named[p.Topic] = append(named[p.Topic], p.ID)
		}
		requests = append(requests, named)
	}
	commits = map[kafka.Partition]commit{}
	for _, partitions := range requests {
		req := sarama.NewOffsetFetchRequest(kafka.Version(), g.Name, partitions)
		req.RequireStable = stable
		resp, err := conn.FetchOffset(req)
		if err == nil && resp.Err != sarama.ErrNoError && resp.Err != sarama.ErrGroupIDNotFound {
			err = resp.Err
		}
		if err != nil {
			return nil, false, fmt.Errorf("read the offsets of group %s: %w", g.Name, err)
		}
		for topic, blocks := range resp.Blocks {
			for id, b := range blocks {
				p := kafka.Partition{Topic: topic, ID: id}
				switch {
				case b.Err == sarama.ErrUnstableOffsetCommit:
					commits[p], pending = commit{None, true}, true
				case b.Err != sarama.ErrNoError:
					return nil, false, kafka.TopicError(topic, b.Err)
				case b.Offset >= 0:
					commits[p] = commit{offset: b.Offset}
				}
			}
		}
	}
	return commits, pending, nil
}
