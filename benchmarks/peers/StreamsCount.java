import java.time.Duration;
import java.util.Locale;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.TimeWindows;

/**
 * Kafka Streams doing only a tumbling count by user, at its default settings.
 *
 * <p>It counts by the messages' keys and times, so it does not even decode a post. It reads the
 * whole topic, and prints its tally as benchmarks.service expects.
 */
public final class StreamsCount {
    public static void main(String[] arguments) throws InterruptedException {
        String broker = arguments[0], topic = arguments[1], stateFolder = arguments[2];
        int threads = Integer.parseInt(arguments[3]);
        long posts = Long.parseLong(arguments[4]);

        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "streams-" + topic);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, stateFolder);
        settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, threads);

        LongAdder read = new LongAdder();
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(topic, Consumed.with(Serdes.String(), Serdes.ByteArray()))
                .peek((user, post) -> read.increment())
                .groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), Duration.ofMinutes(1)))
                .count();

        try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
            streams.start();
            awaitPosts(streams, read, 1);
            double started = now(), cpuBefore = cpuSeconds();
            awaitPosts(streams, read, posts);
            System.out.printf(
                    Locale.ROOT, "%d %f %f %f%n", posts, started, now(), cpuSeconds() - cpuBefore);
        }
    }

    private static void awaitPosts(KafkaStreams streams, LongAdder read, long posts)
            throws InterruptedException {
        while (read.sum() < posts) {
            if (streams.state().hasStartedOrFinishedShuttingDown()) {
                throw new IllegalStateException("Kafka Streams has stopped.");
            }
            Thread.sleep(10);
        }
    }

    private static double now() {
        return System.currentTimeMillis() / 1e3;
    }

    private static double cpuSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    }
}
