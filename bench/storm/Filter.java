package storm;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.kafka.spout.FirstPollOffsetStrategy;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.policy.WaitStrategyPark;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** The topology benchmark's filter job in Storm, at least once. */
public final class Filter {
  /** Storm serializes the spout, even for a worker in the same process. */
  private static final CountDownLatch DONE = new CountDownLatch(1);

  private Filter() {
  }

  /**
   * Runs the job until so many lines are acknowledged.
   *
   * @param args brokers, input, output, codec and lines
   * @throws Exception if Storm does not start
   */
  public static void main(String[] args) throws Exception {
    final KafkaSpoutConfig<String, String> input =
        KafkaSpoutConfig.builder(args[0], args[1])
            .setProp("group.id", args[2])
            .setProp("max.poll.records", 5000)
            .setProp("isolation.level", "read_committed")
            .setFirstPollOffsetStrategy(FirstPollOffsetStrategy.EARLIEST)
            .setProcessingGuarantee(KafkaSpoutConfig.ProcessingGuarantee.AT_LEAST_ONCE)
            .setOffsetCommitPeriodMs(1000)
            .setRecordTranslator(record -> new Values(record.value()), new Fields("line"))
            .build();
    final TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("logs", new CountingSpout(input, Long.parseLong(args[4])));
    builder
        .setBolt("failed", new FailedRequests(args[0], args[2], args[3]))
        .localOrShuffleGrouping("logs");

    final LocalCluster cluster =
        new LocalCluster.Builder()
            .withSupervisors(1)
            .withPortsPerSupervisor(1)
            .withDaemonConf(Config.STORM_LOCAL_HOSTNAME, "127.0.0.1")
            .build();
    cluster.submitTopology("filter", tuning(), builder.createTopology());
    DONE.await();

    // A real cluster outlives its topologies, so taking this one down is not charged to Storm.
    Runtime.getRuntime().halt(0);
  }

  private static Config tuning() {
    final Config config = new Config();
    config.setNumWorkers(1);
    config.setNumAckers(1);
    config.setNumEventLoggers(0);
    config.setMaxSpoutPending(20_000);
    // A replay on a busy machine would spoil the count.
    config.setMessageTimeoutSecs(600);
    config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 1000);
    config.put(Config.TOPOLOGY_BATCH_FLUSH_INTERVAL_MILLIS, 10);
    config.put(Config.TOPOLOGY_STATS_SAMPLE_RATE, 0.001);
    config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
    // The default strategy spins before it sleeps.
    for (String waiter : List.of("spout", "bolt", "backpressure")) {
      config.put("topology." + waiter + ".wait.strategy", WaitStrategyPark.class.getName());
      config.put("topology." + waiter + ".wait.park.microsec", 1000);
    }
    return config;
  }

  private static final class CountingSpout extends KafkaSpout<String, String> {
    private static final long serialVersionUID = 1;

    private long left;

    CountingSpout(KafkaSpoutConfig<String, String> config, long lines) {
      super(config);
      left = lines;
    }

    @Override
    public void ack(Object id) {
      super.ack(id);
      if (--left == 0) {
        DONE.countDown();
      }
    }
  }
}
