package storm;

import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;
import streams.Request;

/**
 * Parses each line, and sends those with a status of 500 or more to Kafka.
 *
 * <p>KafkaBolt would add a hop, and acknowledges from the producer's thread. This bolt does so from
 * its own, which is the one whose tuple batches Storm flushes.
 */
final class FailedRequests extends BaseRichBolt {
  private static final long serialVersionUID = 1;

  private final Properties settings = new Properties();
  private final String topic;

  private transient OutputCollector collector;
  private transient Request.Parser parser;
  private transient KafkaProducer<String, String> producer;
  private transient Queue<Answer> answers;

  FailedRequests(String brokers, String topic, String codec) {
    this.topic = topic;
    settings.put("bootstrap.servers", brokers);
    settings.put("compression.type", codec);
    settings.put("acks", "all");
    settings.put("enable.idempotence", "true");
    settings.put("batch.size", "262144");
    settings.put("linger.ms", "20");
  }

  @Override
  public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
    collector = out;
    parser = new Request.Parser();
    producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    answers = new ConcurrentLinkedQueue<>();
  }

  @Override
  public void execute(Tuple tuple) {
    for (Answer answer = answers.poll(); answer != null; answer = answers.poll()) {
      if (answer.failure() == null) {
        collector.ack(answer.tuple());
      } else {
        collector.reportError(answer.failure());
        collector.fail(answer.tuple());
      }
    }
    if (TupleUtils.isTick(tuple)) {
      return;
    }
    final String line = tuple.getString(0);
    if (parser.parse(line).status() >= 500) {
      producer.send(
          new ProducerRecord<>(topic, line),
          (where, failure) -> answers.add(new Answer(tuple, failure)));
    } else {
      collector.ack(tuple);
    }
  }

  /** Ticks bring the answers that come after the last line. */
  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Map.of(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    // It emits nothing.
  }

  private record Answer(Tuple tuple, Exception failure) {
  }
}
