package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.IntSupplier;

/** Turns the library's statuses into exceptions. */
final class Status {
  static final int OK = 0;
  static final int INVALID_ARGUMENT = 1;
  static final int UNSUPPORTED = 2;
  static final int OUT_OF_MEMORY = 3;

  private Status() {}

  static void check(IntSupplier call) {
    check(call, Native.STATUS_MESSAGE);
  }

  static void check(IntSupplier call, Native explainer) {
    int status = call.getAsInt();
    if (status == OK) {
      return;
    }
    if (status == OUT_OF_MEMORY) {
      throw new OutOfMemoryError("samebits: out of native memory");
    }
    String message = explain(status, call, explainer);
    if (status == INVALID_ARGUMENT) {
      throw new IllegalArgumentException(message);
    }
    throw status == UNSUPPORTED ? new UnsupportedOperationException(message)
                                : new IllegalStateException(message);
  }

  /**
   * The message belongs to the operating system's thread, which a virtual thread may leave between
   * two calls. A refused call writes nothing and is refused again, so a virtual thread repeats it
   * where it cannot move.
   */
  private static String explain(int status, IntSupplier call, Native explainer) {
    if (!Thread.currentThread().isVirtual()) {
      return explainer.text(status);
    }
    return onOneCarrier(() -> {
      call.getAsInt();
      return explainer.text(status);
    });
  }

  /** Runs {@code work} beneath a native frame, which pins a virtual thread to its carrier. */
  @SuppressWarnings("restricted")
  private static String onOneCarrier(Callable<String> work) {
    // An exception that escaped the upcall would end the JVM, and a FutureTask lets none escape.
    FutureTask<String> task = new FutureTask<>(work);
    try (Arena arena = Arena.ofConfined()) {
      MethodHandle run = MethodHandles.publicLookup().findVirtual(
          Runnable.class, "run", MethodType.methodType(void.class));
      Linker linker = Linker.nativeLinker();
      MemorySegment stub = linker.upcallStub(run.bindTo(task), FunctionDescriptor.ofVoid(), arena);
      linker.downcallHandle(FunctionDescriptor.ofVoid()).invokeExact(stub);
      return task.get();
    } catch (Throwable thrown) {
      throw Native.unchecked(thrown);
    }
  }
}
