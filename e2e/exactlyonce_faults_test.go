package e2e

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

var stepsOfATransaction = []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn}

func TestACutAtAnyStepOfATransactionLeavesEachLineOnce(t *testing.T) {
	onEachChannel(t, func(_ *testing.T, s *shipper) {
		s.edit("exactly-once", "exactly-once, commit_interval: 10ms")
		agent := s.running()
		for _, step := range stepsOfATransaction {
			for _, f := range []fate{requestLost, answerLost, requestLate} {
				came := s.network.next(step, f)
				s.log()
				agent.await("the request "+step.Name(), came)
				s.awaitAll(agent)
			}
		}
		s.finish(agent)
	})
}

func TestACrashAtAnyStepOfATransactionLeavesEachLineOnce(t *testing.T) {
	onEachChannel(t, func(_ *testing.T, s *shipper) {
		s.edit("exactly-once", "exactly-once, commit_interval: 10ms")
		for _, step := range stepsOfATransaction {
			for _, f := range []fate{requestLost, answerLost} {
				agent := s.running()
				s.cutOffAt(agent, step, f)
				agent.kill()
				s.network.heal()
			}
		}
		s.finish(s.running())
	})
}

func TestSIGTERMInATransactionCommitsIt(t *testing.T) {
	onEachChannel(t, func(_ *testing.T, s *shipper) {
		s.edit("exactly-once", "exactly-once, commit_interval: 5s")
		came := s.network.next(kmsg.Produce, passed)
		s.log()
		agent := s.agent().start()
		agent.await("an open transaction", came)
		agent.terminate()
		s.wantAll()
		s.ship()
		s.wantAll()
	})
}

func TestSIGTERMWithACommitInDoubtEndsInTimeAndRepeatsNothing(t *testing.T) {
	onEachChannel(t, func(_ *testing.T, s *shipper) {
		agent := s.running()
		s.cutOffAt(agent, kmsg.EndTxn, answerLost)
		agent.terminate()
		s.network.heal()
		s.ship()
		s.wantAll()
	})
}

func TestAnExpiredTransactionIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	agent := s.running()
	before := s.kafka.count(s.topic)
	freeze := sync.OnceFunc(func() { _ = agent.cmd.Process.Signal(syscall.SIGSTOP) })
	s.network.treat(func(key kmsg.Key) fate {
		if key == kmsg.Produce {
			freeze()
		}
		return passed
	})
	s.log()
	eventually(t, "the transaction's timeout", func() bool { return s.kafka.count(s.topic) > before })
	wantExactly(t, s.kafka.lines(s.topic), 1, 100)
	must(t, agent.cmd.Process.Signal(syscall.SIGCONT))
	s.finish(agent)
}

// That is how a timeout looks to a producer once its coordinator has failed over.
func TestAnEpochThatWasRaisedWithNoSuccessorDoesNotFence(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	agent := s.running()
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = new(agent.logged("transactional_id")), 10_000
	eventually(t, "a new epoch", func() bool {
		resp, err := req.RequestWith(t.Context(), s.kafka.client)
		return err == nil && resp.ErrorCode == 0
	})
	s.finish(agent)
}

func faultyKafka(t *testing.T) (*cluster, *kfake.Cluster) {
	embedded := kafkatest.Embed(t, 1)
	return newCluster(t, embedded.Brokers), embedded.Fake
}

func TestAnExpiredProducerOrTransactionalIDIsReplaced(t *testing.T) {
	t.Parallel()
	kafka, fake := faultyKafka(t)
	s := newShipper(kafka, "memory")
	agent := s.running()
	for step, refusal := range map[kmsg.Key]*kerr.Error{
		kmsg.AddPartitionsToTxn: kerr.InvalidProducerIDMapping, kmsg.Produce: kerr.UnknownProducerID,
		kmsg.TxnOffsetCommit: kerr.InvalidProducerEpoch, kmsg.EndTxn: kerr.ProducerFenced,
	} {
		fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{step}, Err: refusal})
		s.log()
		s.awaitAll(agent)
		if fault.Hits() != 1 {
			t.Errorf("%s was not refused", step.Name())
		}
	}
	s.finish(agent)
}

func TestAClusterThatCannotDoTransactionsSaysWhatToChange(t *testing.T) {
	t.Parallel()
	for remedy, refusal := range map[string]*kerr.Error{
		"transaction.state.log.replication.factor": kerr.CoordinatorNotAvailable,
		"transaction.max.timeout.ms":               kerr.InvalidTransactionTimeout,
		"grant the ACLs":                           kerr.TransactionalIDAuthorizationFailed,
	} {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			kafka, fake := faultyKafka(t)
			s := newShipper(kafka, "memory")
			fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: refusal, Count: -1})
			agent := s.agent().start()
			agent.awaitLog(remedy)
			fault.Remove()
			s.finish(agent)
		})
	}
}

func TestARecordTooLargeInATransactionIsDeadLetteredAlone(t *testing.T) {
	onEachChannel(t, func(t *testing.T, s *shipper) {
		s.edit("exactly-once", "exactly-once, compression: none, max_batch_size: 1KiB")
		s.log()
		s.append("app.log", strings.Repeat("x", 5000)+"\n")
		s.ship()
		s.wantAll()
		if letters := agentLetters(s.folder); len(letters) != 1 || !strings.Contains(letters[0], "max.message.bytes") {
			t.Errorf("got the dead letters %.300q, want the large record's", letters)
		}
	}, "max.message.bytes=2000")
}

func TestThrottlingOnlySlowsATransactionDown(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	s.edit("exactly-once", "exactly-once, max_batch_size: 1KiB")
	s.network.throttle.Store(200)
	s.finish(s.running())
}
