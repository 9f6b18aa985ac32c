package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// twin prepares an agent on a copy of the data folder, which reaches Kafka directly.
func (s *shipper) twin(log string, flags ...string) *process {
	s.copyData("twin-data")
	s.write("twin.yaml", strings.NewReplacer(s.network.brokers, s.kafka.brokers, "app.log", log).Replace(s.read("agent.yaml"))+"data_dir: twin-data\n")
	return s.command("millrace", append([]string{"agent", "-c", "twin.yaml"}, flags...)...)
}

func TestAnAgentOnACopyOfTheFolderFencesTheFirst(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	s.log()
	id := s.agent("--once").run(0).logged("transactional_id")
	first, second := s.agent(), s.twin("app.log")
	var writer string
	awaitClaim := func() {
		previous := writer
		eventually(t, "a claim to the id", func() bool { writer = s.checkpointWriter(id); return writer != "" && writer != previous })
	}
	awaitClaim()
	first.start()
	awaitClaim()
	second.start()
	awaitClaim()
	s.log()
	wantText(t, first.wait(1).stderr.String(), "another agent has taken over", id, "run only one agent")
	s.finish(second)
}

func TestACopyThatWritesToAnotherTopicFencesTheFirstToo(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	other := s.kafka.createTopic(unique("other"), 1)
	s.ship()
	second := s.twin("other.log", "--once")
	s.write("twin.yaml", strings.Replace(s.read("twin.yaml"), s.topic, other, 1))
	s.write("other.log", "another line\n")
	first := s.running()
	second.run(0)
	s.log()
	wantText(t, first.wait(1).stderr.String(), "another agent has taken over")
	s.ship()
	s.wantAll()
}

// checkpointWriter returns what names the process that has the id, or "" while a transaction is open.
func (s *shipper) checkpointWriter(id string) string {
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group, req.RequireStable = id, true
	req.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: s.topic, Partitions: []int32{0}}}
	resp, err := req.RequestWith(s.t.Context(), s.kafka.client)
	if err != nil || len(resp.Topics) == 0 || resp.Topics[0].Partitions[0].Metadata == nil {
		return ""
	}
	return *resp.Topics[0].Partitions[0].Metadata
}

func TestTheCommitOfACopyIsNotTakenForOurOwn(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	s.ship()
	s.write("other.log", "another line\n")
	twin := s.twin("other.log", "--once")
	s.network.treat(func(key kmsg.Key) fate {
		if key == kmsg.Produce {
			return requestLost
		}
		return passed
	})
	s.log()
	agent := s.agent().start()
	agent.await("a prepared checkpoint", func() bool { return strings.Contains(s.read(positionsFile), `"prepared":"`) })
	agent.kill()
	s.network.heal()
	twin.run(0)
	wantText(t, s.agent("--once").run(1).stderr.String(), "a copy of it has run")
}

func TestARestoredFolderStopsTheAgentUntilTheRemedyIsApplied(t *testing.T) {
	onEachChannel(t, func(t *testing.T, s *shipper) {
		s.ship()
		restore := s.copyData("backup")
		s.ship()
		restore()
		identity := s.path("millrace-data/sinks/out/identity")
		wantText(t, s.agent().run(1).stderr.String(), "it was restored", "delete "+identity)
		s.wantAll()

		must(t, os.Remove(identity))
		s.ship()
		wantLines(t, s.kafka.lines(s.topic), wholeLines(numbered(1, 200)+numbered(101, 300))...)
	})
}

func (s *shipper) forgetCheckpoint() {
	s.network.treat(func(kmsg.Key) fate { return requestLost })
	agent := s.agent().start()
	req := kmsg.NewPtrDeleteGroupsRequest()
	req.Groups = []string{agent.logged("transactional_id")}
	agent.kill()
	s.network.heal()
	resp, err := req.RequestWith(s.t.Context(), s.kafka.client)
	must(s.t, err)
	must(s.t, kerr.ErrorForCode(resp.Groups[0].ErrorCode))
}

func TestAForgottenCheckpointRepeatsOnlyWhatWasInDoubt(t *testing.T) {
	onEachChannel(t, func(t *testing.T, s *shipper) {
		s.ship()
		s.forgetCheckpoint()
		if log := s.ship(); strings.Contains(log, "may come twice") {
			t.Errorf("nothing was in doubt, but:\n%s", log)
		}
		s.crashInDoubt()
		s.forgetCheckpoint()
		wantText(t, s.ship(), "forgotten its checkpoints")
		wantLines(t, s.kafka.lines(s.topic), wholeLines(numbered(1, 400)+numbered(301, 500))...)
	})
}

func TestDeliveryCanBeSwitchedBackAndForth(t *testing.T) {
	onEachChannel(t, func(t *testing.T, s *shipper) {
		switchAndShip := func() (log string) {
			s.edit("exactly-once", "at-least-once")
			log = s.ship()
			s.edit("at-least-once", "exactly-once")
			s.ship()
			return log
		}
		s.ship()
		switchAndShip()
		s.wantAll()

		s.crashInDoubt()
		wantText(t, switchAndShip(), "may come twice")
		wantLines(t, s.kafka.lines(s.topic), wholeLines(numbered(1, 500)+numbered(401, 700))...)
	})
}

func TestTheTopicCanBeChangedAndChangedBack(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	other := s.kafka.createTopic(unique("other"), 1)
	s.ship()
	s.edit(s.topic, other)
	s.ship()
	s.edit(other, s.topic)
	s.ship()
	wantExactly(t, s.kafka.lines(other), 101, 200)
	wantLines(t, s.kafka.lines(s.topic), wholeLines(numbered(1, 100)+numbered(201, 300))...)
}

func TestASourceThatIsRenamedWithACommitInDoubtRepeatsNothing(t *testing.T) {
	onEachChannel(t, func(t *testing.T, s *shipper) {
		s.crashInDoubt()
		s.edit("  app: {", "  web: {")
		wantText(t, s.agent("--once").run(2).stderr.String(), "renamed_from: app")
		s.edit("  web: {", "  web: {renamed_from: app, ")
		s.ship()
		s.wantAll()
	})
}

func TestAMemoryChannelThatBecomesADiskChannelWithACommitInDoubtRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	s.crashInDoubt()
	s.edit("type: memory", "type: disk")
	s.ship()
	s.wantAll()
}

func TestADiskChannelThatIsDeletedWithACommitInDoubtSkipsNoNewLine(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "disk")
	s.crashInDoubt()
	must(t, os.RemoveAll(s.path("millrace-data/channels")))
	s.ship()
	s.wantAll()
}

func TestAResetIsNotUndoneByACommitInDoubt(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	s.crashInDoubt()
	s.command("millrace", "positions", "reset", "-c", "agent.yaml", "--source", "app").run(0)
	s.ship()
	wantLines(t, s.kafka.lines(s.topic), wholeLines(numbered(1, 200)+numbered(1, 300))...)
}

func TestEventsInADiskChannelThatIsNotConfiguredAreNotLeftBehind(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "disk")
	agent := s.running()
	s.cutOffAt(agent, kmsg.Produce, requestLost)
	agent.kill()
	s.network.heal()
	s.edit("type: disk", "type: memory")
	wantText(t, s.agent("--once").run(2).stderr.String(), "events wait in the disk channel buffer", "configure it until they are delivered")

	s.edit("type: memory", "type: disk")
	s.ship()
	s.edit("type: disk", "type: memory")
	s.ship()
	s.wantAll()
}
