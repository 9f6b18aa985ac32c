package streams;

import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

/** The topology benchmark's two jobs in Kafka Streams. */
public final class Jobs {
  private static final Duration WINDOW = Duration.ofMinutes(1);

  /** Kafka Streams drops late records, and a backlog's partitions are read far apart. */
  private static final Duration GRACE = Duration.ofDays(1);

  private Jobs() {
  }

  /**
   * Runs a job until it has handled so many lines.
   *
   * @param args the job (filter or count), brokers, input, output, codec, lines and a folder
   * @throws InterruptedException if the wait for the last line is interrupted
   */
  public static void main(String[] args) throws InterruptedException {
    final String output = args[3];
    final Properties config = new Properties();
    config.put("application.id", output);
    config.put("bootstrap.servers", args[1]);
    config.put("state.dir", args[6]);
    config.put("commit.interval.ms", "1000");
    config.put("consumer.max.poll.records", "5000");
    config.put("consumer.isolation.level", "read_committed");
    config.put("producer.compression.type", args[4]);
    config.put("producer.acks", "all");
    config.put("producer.enable.idempotence", "true");
    config.put("producer.batch.size", "262144");

    final CountDownLatch left = new CountDownLatch(Integer.parseInt(args[5]));
    final StreamsBuilder builder = new StreamsBuilder();
    final KStream<byte[], String> lines =
        builder.stream(args[2], Consumed.with(Serdes.ByteArray(), Serdes.String()));
    if ("count".equals(args[0])) {
      config.put("processing.guarantee", "exactly_once_v2");
      count(lines, output, left);
    } else {
      filter(lines, output, left);
    }

    // Closing commits what has been handled.
    try (KafkaStreams streams = new KafkaStreams(builder.build(), config)) {
      streams.start();
      left.await();
    }
  }

  private static void filter(KStream<byte[], String> lines, String output, CountDownLatch left) {
    final Request.Parser parser = new Request.Parser();
    lines
        .peek((key, line) -> left.countDown())
        .filter((key, line) -> parser.parse(line).status() >= 500)
        .to(output, Produced.with(Serdes.ByteArray(), Serdes.String()));
  }

  private static void count(KStream<byte[], String> lines, String output, CountDownLatch left) {
    lines
        .process(ByStatus::new)
        .repartition(Repartitioned.with(Serdes.Integer(), Serdes.ByteArray()))
        .peek((status, nothing) -> left.countDown())
        .groupByKey(Grouped.with(Serdes.Integer(), Serdes.ByteArray()))
        .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
        .count(
            Materialized.as(Stores.inMemoryWindowStore("hits", GRACE.plus(WINDOW), WINDOW, false)))
        .toStream()
        .map((window, hits) -> KeyValue.pair(window.key(), row(window, hits)))
        .to(output, Produced.with(Serdes.Integer(), Serdes.String()));
  }

  private static String row(Windowed<Integer> window, long hits) {
    return String.format(
        "{\"window_start\":\"%s\",\"window_end\":\"%s\",\"status\":%s,\"hits\":%s}",
        window.window().startTime(), window.window().endTime(), window.key(), hits);
  }

  /** Keeps only the status and the time, so that little goes through the shuffle. */
  private static final class ByStatus extends ContextualProcessor<byte[], String, Integer, byte[]> {
    private static final byte[] NOTHING = {};

    private final Request.Parser parser = new Request.Parser();

    @Override
    public void process(Record<byte[], String> line) {
      final Request request = parser.parse(line.value());
      context().forward(new Record<>(request.status(), NOTHING, request.time()));
    }
  }
}
