import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Mover URL FROM TO: a plain client that moves each message in a transaction of its own, until it is killed. */
public class Mover {
    public static void main(String[] arguments) throws Exception {
        Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection();
        connection.start();
        Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(session.createQueue(arguments[1]));
        MessageProducer producer = session.createProducer(session.createQueue(arguments[2]));
        while (true) {
            producer.send(session.createTextMessage(((TextMessage) consumer.receive()).getText()));
            session.commit();
        }
    }
}
