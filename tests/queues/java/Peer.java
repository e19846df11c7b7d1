import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** A JMS client: Peer URL QUEUE COUNT. It sends one request of each of the first COUNT kinds, and prints each reply. */
public class Peer {
    /** The server has no such class, so it could not pass this on if it deserialised it. */
    record Parcel(String content) implements Serializable {}

    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setContextClassLoader(Peer.class.getClassLoader());
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(arguments[0]);
        factory.setTrustAllPackages(true);
        Connection connection = factory.createConnection();
        try {
            connection.start();
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageProducer producer = session.createProducer(session.createQueue(arguments[1]));
            Queue replies = session.createTemporaryQueue();
            MessageConsumer consumer = session.createConsumer(replies);
            for (Message request : requests(session).subList(0, Integer.parseInt(arguments[2]))) {
                request.setJMSReplyTo(replies);
                producer.send(request, DeliveryMode.PERSISTENT, 7, 0);
                Message reply = consumer.receive(60_000);
                boolean isCorrelated = request.getJMSMessageID().equals(reply.getJMSCorrelationID());
                String line = body(reply) + " | " + reply.getObjectProperty("seen") + " | " + isCorrelated;
                System.out.write((line + "\n").getBytes("UTF-8"));
            }
            System.out.flush();
        } finally {
            connection.close();
        }
    }

    static List<Message> requests(Session session) throws Exception {
        TextMessage text = session.createTextMessage("caf\u00e9 \ud83d\ude00");
        text.setJMSType("greeting");
        text.setShortProperty("small", (short) 3);
        text.setFloatProperty("ratio", 0.5f);
        text.setBooleanProperty("flag", true);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(new byte[] {(byte) 0xC1, (byte) 0xC2});
        bytes.setStringProperty("JMS_IBM_Character_Set", "IBM500");
        MapMessage map = session.createMapMessage();
        map.setInt("count", 3);
        map.setBytes("raw", new byte[] {1, -1});
        map.setString("text", "<a&b>");
        StreamMessage stream = session.createStreamMessage();
        stream.writeLong(5);
        stream.writeString("five");
        return List.of(text, bytes, map, stream, session.createMessage(), session.createObjectMessage(new Parcel("sealed")));
    }

    static String body(Message message) throws Exception {
        if (message instanceof TextMessage text) {
            List<Object> parts = new ArrayList<>(List.of(text.getText(), text.getJMSPriority()));
            for (String name : List.of("small", "ratio", "flag", "added")) {
                parts.add(typed(text.getObjectProperty(name)));
            }
            return "text " + parts;
        } else if (message instanceof BytesMessage bytes) {
            byte[] content = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(content);
            return "bytes " + Arrays.toString(content) + " " + bytes.getStringProperty("JMS_IBM_Character_Set");
        } else if (message instanceof MapMessage map) {
            return "map " + typed(map.getObject("count")) + " " + Arrays.toString(map.getBytes("raw")) + " " + map.getString("text");
        } else if (message instanceof StreamMessage stream) {
            return "stream " + typed(stream.readObject()) + " " + typed(stream.readObject());
        }
        return message instanceof ObjectMessage object ? "object " + object.getObject() : "none";
    }

    static String typed(Object value) {
        return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
    }
}
