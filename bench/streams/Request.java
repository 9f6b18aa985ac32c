package streams;

import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** The fields of one line of a combined access log. The time is in Unix milliseconds. */
public record Request(
    String client,
    String user,
    long time,
    String method,
    String target,
    String protocol,
    int status,
    long bytes,
    String referer,
    String agent) {

  /** Reads lines without a regular expression, for one thread. */
  public static final class Parser {
    private static final DateTimeFormatter TIME =
        DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.US);

    private String line = "";
    private int at;
    private String lastStamp = "";
    private long lastTime;

    /** Returns the fields of a line, which must be well formed. */
    public Request parse(String text) {
      line = text;
      at = 0;
      final String client = until(' ', 1);
      at = line.indexOf(' ', at) + 1;
      final String user = until(' ', 2);
      final long time = time(until(']', 3));
      final String method = until(' ', 1);
      final String target = until(' ', 1);
      final String protocol = until('"', 2);
      final int status = (int) number(1);
      final long bytes = number(2);
      final String referer = until('"', 3);
      final String agent = until('"', 1);
      return new Request(
          client, user, time, method, target, protocol, status, bytes, referer, agent);
    }

    /** Returns the text before a character, and goes on so many places after that. */
    private String until(char stop, int skip) {
      final int end = line.indexOf(stop, at);
      final String text = line.substring(at, end);
      at = end + skip;
      return text;
    }

    private long number(int skip) {
      final int end = line.indexOf(' ', at);
      final long value = line.charAt(at) == '-' ? 0 : Long.parseLong(line, at, end, 10);
      at = end + skip;
      return value;
    }

    /** Spares the calendar when a line has the same second as the one before. */
    private long time(String stamp) {
      if (!stamp.equals(lastStamp)) {
        lastTime = OffsetDateTime.parse(stamp, TIME).toInstant().toEpochMilli();
        lastStamp = stamp;
      }
      return lastTime;
    }
  }
}
