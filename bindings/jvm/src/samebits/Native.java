package samebits;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.util.List;
import java.util.Locale;
import java.util.function.LongConsumer;

/**
 * The C functions, each named as in the header without its prefix.
 *
 * <p>The linker keeps a segment's arena open during a call only if the segment is an argument, but
 * operands travel inside descriptors. So they are passed again as trailing arguments, which the
 * calling conventions of 64-bit platforms let a function ignore. For the same reason one signature
 * serves every function of up to three sizes or pointers.
 */
enum Native {
  STATUS_MESSAGE,
  CONTEXT_CREATE,
  CONTEXT_FREE,
  CONTEXT_THREADS,
  CONTEXT_ISA,
  CONVERT,
  APPLY,
  APPLY_OUTPUTS,
  WEIGHTS_UNPACK,
  WEIGHTS_FREE,
  MATMUL,
  MATMUL_SCRATCH_BYTES,
  MATMUL_PACK,
  CONV,
  CONV_OUTPUT_SHAPE,
  CONV_PACK,
  ELEMENTWISE,
  ROWWISE,
  BATCH_NORM,
  POOLING,
  POOLING_OUTPUT_SHAPE,
  ATTENTION,
  SAMPLE,
  ONNX_MESSAGE,
  ONNX_HASH,
  ONNX_LOAD,
  ONNX_MODEL_FREE,
  ONNX_INPUT,
  ONNX_OUTPUT,
  ONNX_RUN,
  ONNX_FREE,
  VERSION,
  ORDER,
  ISA_NAME,
  HASH,
  SELF_TEST;

  static final int MOST_HELD = 6;

  @SuppressWarnings("restricted")
  private static final MethodHandle DOWNCALL = Linker.nativeLinker().downcallHandle(
      FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG)
          .appendArgumentLayouts(ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS));

  @SuppressWarnings("restricted")
  private static final MethodHandle CONSUME =
      Linker.nativeLinker().downcallHandle(FunctionDescriptor.ofVoid(JAVA_LONG));

  private final String cName = "samebits_" + name().toLowerCase(Locale.ROOT);
  /** Null for the ONNX engine's functions, whose library only its users load. */
  private final MemorySegment coreSymbol = name().startsWith("ONNX_") ? null : Library.find(cName);

  long call(long argument) {
    return call(argument, 0, 0, List.of());
  }

  /** Nobody can close the arenas of the {@code held} segments until this returns. */
  long call(long first, long second, long third, List<MemorySegment> held) {
    if (held.size() > MOST_HELD) {
      throw new AssertionError(this + " has more operands than the downcall holds");
    }
    try {
      return (long) DOWNCALL.invokeExact(symbol(), first, second, third, at(held, 0), at(held, 1),
          at(held, 2), at(held, 3), at(held, 4), at(held, 5));
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** A function of one address, made of the JDK's own classes. It keeps the library loaded. */
  LongConsumer consumer() {
    return MethodHandleProxies.asInterfaceInstance(LongConsumer.class, CONSUME.bindTo(symbol()));
  }

  /** Calls a function that returns a status. */
  void run(long first, long second, long third, List<MemorySegment> held) {
    Status.check(()
                     -> (int) call(first, second, third, held),
        coreSymbol == null ? ONNX_MESSAGE : STATUS_MESSAGE);
  }

  /** Calls a function that returns a status, and gives what it wrote through its last argument. */
  long result(List<MemorySegment> held, long... inputs) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      long[] arguments = new long[3];
      System.arraycopy(inputs, 0, arguments, 0, inputs.length);
      arguments[inputs.length] = result.address();
      run(arguments[0], arguments[1], arguments[2], held);
      return result.get(JAVA_LONG, 0);
    }
  }

  /** Calls a function that returns a string or NULL. */
  String text(long argument) {
    return textAt(call(argument));
  }

  @SuppressWarnings("restricted")
  static String textAt(long text) {
    return text == 0 ? null
                     : MemorySegment.ofAddress(text).reinterpret(Long.MAX_VALUE).getString(0);
  }

  /** Rethrows what a method handle threw; none of ours throws a checked exception. */
  static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException known ? known : new IllegalStateException(thrown);
  }

  private MemorySegment symbol() {
    return coreSymbol == null ? Library.findInEngine(cName) : coreSymbol;
  }

  private static MemorySegment at(List<MemorySegment> held, int index) {
    return index < held.size() ? held.get(index) : MemorySegment.NULL;
  }
}
