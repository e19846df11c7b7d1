import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Times whatever moves messages from one queue to another: Timer fill|time URL QUEUE COUNT. */
public class Timer {
    public static void main(String[] arguments) throws Exception {
        Connection connection = new ActiveMQConnectionFactory(arguments[1]).createConnection();
        try {
            connection.start();
            Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
            Queue queue = session.createQueue(arguments[2]);
            int count = Integer.parseInt(arguments[3]);
            if (arguments[0].equals("fill")) {
                fill(session, session.createProducer(queue), count);
            } else {
                System.out.println(rate(session, session.createConsumer(queue), count));
            }
            session.commit();
        } finally {
            connection.close();
        }
    }

    static void fill(Session session, MessageProducer producer, int count) throws JMSException {
        for (int sent = 1; sent <= count; sent++) {
            producer.send(session.createTextMessage("x".repeat(1000)));
            if (sent % 500 == 0) session.commit();
        }
    }

    /** By the times at which they were sent, and without the first quarter, in which the mover warms up. */
    static long rate(Session session, MessageConsumer consumer, int count) throws JMSException {
        long[] sent = new long[count];
        for (int got = 0; got < count; got++) {
            Message message = consumer.receive(60_000);
            if (message == null) throw new JMSException("only " + got + " messages were moved");
            sent[got] = message.getJMSTimestamp();
            if (got % 500 == 0) session.commit();
        }
        return 1000L * (count - 1 - count / 4) / (sent[count - 1] - sent[count / 4]);
    }
}
