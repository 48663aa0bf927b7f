// Which OS thread makes a virtual thread's file read, and does anyone else get to run?
//
//   java -Djdk.virtualThreadScheduler.parallelism=1 SlowFile.java

import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

public class SlowFile {
    public static void main(String[] args) throws Exception {
        Path pipe = Files.createTempDirectory("slow").resolve("file");
        new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor();
        try (var disk = new RandomAccessFile(pipe.toFile(), "rw");
                var file = new FileInputStream(pipe.toFile())) {
            // ANCHOR: experiment
            Thread reader = Thread.startVirtualThread(() -> read(file));
            Thread.sleep(500);
            Thread neighbour = Thread.startVirtualThread(
                    () -> System.out.println("neighbour: " + Thread.currentThread()));
            Thread.sleep(500);
            System.out.println("reader:    " + reader);
            System.out.println("the disk answers");
            disk.write(1);
            // ANCHOR_END: experiment
            reader.join();
            neighbour.join();
        } finally {
            Files.delete(pipe);
            Files.delete(pipe.getParent());
        }
    }

    static void read(FileInputStream file) {
        try {
            file.read();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
