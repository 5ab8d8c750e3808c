package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A server loads the jar anew for each version of an application, and drops the old one. */
@EnabledOnOs(OS.LINUX)
class RedeployTest {
  /** It keeps what it makes in a static field, and never closes it. */
  static final class Deployed {
    static final List<AutoCloseable> KEPT = new ArrayList<>();

    static {
      Samebits context = Samebits.builder().threads(4).build();
      float[] values = new float[256 * 256];
      Matmul product = context.matmul(256, 256, 256).x(values).w(values);
      KEPT.add(product.pack());
      product.toArray();
      product.on(Runnable::run, 2).toArray();
      InferenceSession session =
          InferenceSession.builder().context(context).load(Path.of("tests/onnx/small.onnx"));
      session.run(
          Map.of("x", OnnxTensor.of(new float[3], 1, 3), "n", OnnxTensor.of(new long[1], 1)));
      KEPT.add(session);
      KEPT.add(context);
      Samebits.shared().matmul(256, 256, 256).x(values).w(values).toArray();
    }
  }

  static final class Server {
    public static void main(String[] arguments) throws Exception {
      int threads = threads();
      List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
      for (int version = 0; version < 5; version++) {
        loaders.add(deploy(arguments[0]));
      }
      String left = "";
      for (int attempt = 0; attempt < 100 && !left.equals(arguments[1]); attempt++) {
        System.gc();
        Thread.sleep(20);
        loaders.removeIf(loader -> loader.refersTo(null));
        // The JDK starts one cleaner of its own.
        left = loaders.size() + " loaders, " + Math.max(threads() - threads - 1, 0) + " threads, "
            + (Files.readString(Path.of("/proc/self/maps")).contains("libsamebits") ? "a" : "no")
            + " library";
      }
      System.out.print(left);
    }

    private static WeakReference<ClassLoader> deploy(String jar) throws Exception {
      URL tests = Server.class.getProtectionDomain().getCodeSource().getLocation();
      URL[] path = {tests, Path.of(jar).toUri().toURL()};
      try (var loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
        Class.forName(Deployed.class.getName(), true, loader);
        return new WeakReference<>(loader);
      }
    }

    private static int threads() {
      return new File("/proc/self/task").list().length;
    }
  }

  @Test
  void noLoaderThreadOrLibraryStays() throws Exception {
    String nothing = "0 loaders, 0 threads, no library";
    assertEquals(nothing,
        Support.java(true, "-XX:+UseSerialGC", "-XX:-UseDynamicNumberOfCompilerThreads", "-cp",
            System.getProperty("java.class.path"), Server.class.getName(), Support.JAR, nothing));
  }
}
