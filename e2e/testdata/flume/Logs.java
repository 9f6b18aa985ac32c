import org.apache.flume.clients.log4jappender.Log4jAppender;
import org.apache.log4j.Logger;

/** Logs through Flume's log4j appender to each of the ports that it is given. */
public final class Logs {
  private Logs() {}

  /** Returns once every line has been answered with OK. */
  public static void main(String[] ports) {
    for (String port : ports) {
      Log4jAppender appender = new Log4jAppender("127.0.0.1", Integer.parseInt(port));
      appender.activateOptions();
      Logger logger = Logger.getLogger("shop");
      logger.addAppender(appender);
      logger.info("an order");
      logger.error("no café");
      logger.removeAppender(appender);
      appender.close();
    }
    System.exit(0);
  }
}
