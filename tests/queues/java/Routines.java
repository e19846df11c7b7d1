import java.math.BigDecimal;
import java.util.BitSet;
import java.util.Calendar;

/** Methods for LANGUAGE JAVA routines to call. */
public class Routines {
    public static String describe(Long a, Double b, BigDecimal c, String d, byte[] e, BitSet f, Boolean g) {
        System.out.println("noise");
        return a + " " + b + " " + c + " " + d + " " + (e == null ? null : e[1]) + " " + f + " " + g;
    }

    public static void change(BigDecimal[] amount, byte[][] bytes, BitSet[] bits, String[] said, Long[] none) {
        amount[0] = amount[0].add(BigDecimal.ONE);
        bytes[0] = new byte[] {bytes[0][1], bytes[0][0]};
        bits[0].set(9);
        said[0] = "was " + said[0];
        none[0] = null;
    }

    public static Calendar nextDay(Calendar time) {
        time.add(Calendar.DAY_OF_MONTH, 1);
        return time;
    }

    public static Long twice(Long number) {
        return number * 2;
    }

    public static String twice(String text) {
        return text + text;
    }

    public static void fail() {
        throw new IllegalStateException("out of order", new ArithmeticException("the cause"));
    }
}
